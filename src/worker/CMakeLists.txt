collsight_folder(worker USES collsight::model collsight::writer)

add_subdirectory(backends/mpi)
add_subdirectory(backends/nccl)
