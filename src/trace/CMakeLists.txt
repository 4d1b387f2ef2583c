collsight_folder(trace USES collsight::summary collsight::model collsight::stats Threads::Threads)
