collsight_folder(jobs USES collsight::launch collsight::diagnose collsight::writer)
