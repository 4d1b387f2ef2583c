set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(WARNING "Open MPI was not found, so collsight check will need a GPU")
  return()
endif()

collsight_library(mpi_backend USES collsight::worker MPI::MPI_CXX
  SOURCES mpi_backend.cpp mpi_calls.cpp mpi_numbers.cpp mpi_recording.cpp)
collsight_program(collsight-mpi-worker libexec SOURCES main.cpp USES collsight::mpi_backend collsight::modes)
