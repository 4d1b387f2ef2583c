find_package(MPI COMPONENTS CXX)
if(MPI_CXX_FOUND)
  collsight_program(bench-agreement tools SOURCES agreement.cpp bare_loop.cpp
    USES collsight::bench collsight::nccl_backend MPI::MPI_CXX)
  add_dependencies(bench-agreement collsight-mpi-worker collsight-nccl-worker)
endif()
