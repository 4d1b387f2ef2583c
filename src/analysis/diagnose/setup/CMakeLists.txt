collsight_folder(diagnose_setup USES collsight::matching)
