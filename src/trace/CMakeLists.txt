collsight_folder(trace USES collsight::format collsight::model collsight::stats Threads::Threads)
