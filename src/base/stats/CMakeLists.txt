collsight_folder(stats)
