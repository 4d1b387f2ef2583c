collsight_folder(compare USES collsight::import collsight::matching)
