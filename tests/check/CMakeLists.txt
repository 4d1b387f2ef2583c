foreach(library cuda nccl)
  add_library(stand_in_${library} MODULE stand_ins/${library}.cpp)
  set_target_properties(stand_in_${library} PROPERTIES
    OUTPUT_NAME ${library} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand-ins)
endforeach()
set_target_properties(stand_in_cuda PROPERTIES SUFFIX .so.1)
set_target_properties(stand_in_nccl PROPERTIES SUFFIX .so.2)

collsight_program(abort_drill tests SOURCES abort_drill.cpp USES collsight::nccl_backend collsight::launch)

collsight_test(check SERIAL USES collsight::check
  SOURCES doctor_test.cpp failure_test.cpp fixtures_test.cpp mpi_test.cpp nccl_worker_test.cpp refusal_test.cpp)
add_dependencies(check_test collsight collsight-mpi-worker collsight-nccl-worker collsight-socket
  abort_drill stand_in_cuda stand_in_nccl)
