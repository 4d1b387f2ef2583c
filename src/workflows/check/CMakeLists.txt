collsight_folder(check USES collsight::bench collsight::diagnose collsight::import)
