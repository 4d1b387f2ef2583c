set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
# The tests of check and record run the same code under the sanitizers.
if(COLLSIGHT_SANITIZE OR NOT MPI_CXX_FOUND)
  return()
endif()

collsight_program(hosts_job tests SOURCES job.cpp USES MPI::MPI_CXX ${CMAKE_DL_LIBS})
collsight_test(hosts SERIAL SOURCES hosts_test.cpp every_job_test.cpp)
add_dependencies(hosts_test collsight collsight-mpi-worker collsight-nccl-worker collsight-socket
  nccl-profiler-collsight hosts_job stand_in_cuda stand_in_nccl)
