collsight_folder(compare USES collsight::matching)
