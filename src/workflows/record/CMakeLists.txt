collsight_folder(record USES collsight::launch collsight::diagnose collsight::writer)
