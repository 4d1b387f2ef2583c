collsight_folder(import_pytorch USES collsight::import_format)
