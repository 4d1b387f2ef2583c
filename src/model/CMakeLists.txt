collsight_folder(model USES collsight::base collsight::stats collsight::rules)
