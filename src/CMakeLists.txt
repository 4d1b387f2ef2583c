# What loads into users' jobs: no dependency beyond the C library.
collsight_folders(format record probes/nccl probes/socket probes/cupti)

if(COLLSIGHT_PROBES_ONLY)
  return()
endif()

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

collsight_folders(base model stats trace import diagnose)
collsight_folders(launch bench backends/mpi backends/nccl check trials)
collsight_folders(output cli)
