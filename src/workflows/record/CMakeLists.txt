collsight_folder(record USES collsight::launch collsight::trace collsight::writer)
