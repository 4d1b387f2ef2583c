find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

collsight_folders(support)
collsight_folders(base model stats record probes/nccl probes/socket probes/cupti trace import diagnose)
collsight_folders(launch bench check trials output report cli)
