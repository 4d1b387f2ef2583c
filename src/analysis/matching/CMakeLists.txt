collsight_folder(matching USES collsight::trace)
