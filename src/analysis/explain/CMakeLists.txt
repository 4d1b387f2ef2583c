collsight_folder(explain USES collsight::matching)
