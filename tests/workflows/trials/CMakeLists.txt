add_library(stand_in_short_nccl MODULE short_nccl.cpp)
target_include_directories(stand_in_short_nccl PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(stand_in_short_nccl PRIVATE -O0)
set_target_properties(stand_in_short_nccl PROPERTIES PREFIX "" OUTPUT_NAME short-nccl
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand-ins)

collsight_test(trials SERIAL SOURCES draw_test.cpp live_test.cpp trials_test.cpp USES collsight::trials)
add_dependencies(trials_test collsight collsight-mpi-worker collsight-nccl-worker collsight-socket stand_in_cuda
  stand_in_nccl stand_in_short_nccl)
