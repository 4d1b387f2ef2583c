collsight_folder(tune USES collsight::matching collsight::rules)
