collsight_folder(format)
