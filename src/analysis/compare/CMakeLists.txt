collsight_folder(compare USES collsight::diagnose_hang collsight::import)
