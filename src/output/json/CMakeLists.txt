collsight_folder(json USES collsight::text)
