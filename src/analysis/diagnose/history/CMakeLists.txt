collsight_folder(diagnose_history USES collsight::iterations)
