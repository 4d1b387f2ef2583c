collsight_folder(search USES collsight::tune collsight::check)
