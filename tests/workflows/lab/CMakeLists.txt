add_library(stand_in_threaded_nccl MODULE threaded_nccl.cpp)
target_include_directories(stand_in_threaded_nccl PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(stand_in_threaded_nccl PRIVATE -O0)
set_target_properties(stand_in_threaded_nccl PROPERTIES PREFIX "" OUTPUT_NAME threaded-nccl
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand-ins)

collsight_test(lab SERIAL USES collsight::lab test_browser
  SOURCES commands_test.cpp mpi_test.cpp page_test.cpp protocol_test.cpp recorded_test.cpp study_file_test.cpp)
add_dependencies(lab_test collsight collsight-mpi-worker collsight-nccl-worker collsight-socket collsight-cupti
  nccl-profiler-collsight socket_job cupti_stand_in stand_in_cuda stand_in_nccl stand_in_threaded_nccl)
