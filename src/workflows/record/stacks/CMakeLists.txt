collsight_folder(record_stacks USES collsight::launch collsight::trace collsight::writer)
