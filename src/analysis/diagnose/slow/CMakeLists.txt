collsight_folder(diagnose_slow USES collsight::matching collsight::rules)
