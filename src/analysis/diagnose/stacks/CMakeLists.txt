collsight_folder(diagnose_stacks USES collsight::diagnose_slow)
