collsight_folder(trials USES collsight::diagnose collsight::worker)
collsight_file(torch_worker.py libexec/collsight-torch-worker.py)
