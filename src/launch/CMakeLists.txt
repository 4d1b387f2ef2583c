collsight_folder(launch USES collsight::base collsight::writer)
