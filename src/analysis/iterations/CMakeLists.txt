collsight_folder(iterations USES collsight::matching)
