collsight_folder(diagnose_hang USES collsight::iterations)
