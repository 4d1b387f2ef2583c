collsight_folder(import_benchmarks USES collsight::import_format)
