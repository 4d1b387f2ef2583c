collsight_folder(diagnose_slow USES collsight::iterations collsight::predict collsight::rules)
