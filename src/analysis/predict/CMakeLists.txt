collsight_folder(predict USES collsight::matching)
