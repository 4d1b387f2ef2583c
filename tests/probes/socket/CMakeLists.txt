# Stands where NCCL's socket code does: the probe knows NCCL by its library's SONAME.
add_library(socket_nccl_stand_in MODULE nccl_stand_in.cpp)
target_link_options(socket_nccl_stand_in PRIVATE -Wl,-soname,libnccl.so.2)
target_compile_options(socket_nccl_stand_in PRIVATE -fno-optimize-sibling-calls)
set_target_properties(socket_nccl_stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

collsight_program(socket_job tests SOURCES job.cpp USES Threads::Threads ${CMAKE_DL_LIBS})
collsight_test(socket SOURCES counting_test.cpp delay_test.cpp harmless_test.cpp nccl_test.cpp USES collsight::writer)
add_dependencies(socket_test collsight-socket socket_job socket_nccl_stand_in)

find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
  collsight_program(socket_mpi_job tests SOURCES mpi_job.c USES MPI::MPI_C)
  target_sources(socket_test PRIVATE mpi_test.cpp)
  add_dependencies(socket_test socket_mpi_job)
endif()
