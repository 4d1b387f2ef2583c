collsight_folders(profiler socket cupti trace report)
