collsight_folder(shell USES collsight::base)
