collsight_folder(text USES collsight::explain collsight::predict collsight::campaign collsight::search collsight::lab
  collsight::trials collsight::record collsight::jobs)
