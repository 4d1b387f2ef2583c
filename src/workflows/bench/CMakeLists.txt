collsight_folder(bench USES collsight::worker collsight::launch collsight::trace)
