collsight_folder(import_nccl USES collsight::import_format)
