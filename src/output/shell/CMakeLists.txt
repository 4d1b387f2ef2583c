collsight_folder(shell USES collsight::text)
