collsight_folder(summary USES collsight::format)
