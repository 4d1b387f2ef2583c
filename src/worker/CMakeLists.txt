collsight_folder(worker USES collsight::launch collsight::model collsight::rules collsight::writer)

add_subdirectory(modes)
add_subdirectory(backends/mpi)
add_subdirectory(backends/nccl)
