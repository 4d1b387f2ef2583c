collsight_folder(diagnose_speed USES collsight::compare)
