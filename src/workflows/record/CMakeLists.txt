add_subdirectory(stacks)
collsight_folder(record USES collsight::record_stacks collsight::launch collsight::diagnose collsight::writer)
