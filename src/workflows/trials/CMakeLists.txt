collsight_library(trial SOURCES trial.cpp USES collsight::diagnose nlohmann_json::nlohmann_json)
collsight_library(trials SOURCES draw.cpp run.cpp score.cpp USES collsight::trial collsight::launch)
collsight_file(torch_worker.py libexec/collsight-torch-worker.py)
