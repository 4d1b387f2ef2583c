collsight_folder(import_format USES collsight::import_streams collsight::trace)
