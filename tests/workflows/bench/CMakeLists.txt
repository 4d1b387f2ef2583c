collsight_test(bench USES collsight::bench
  SOURCES choices_test.cpp command_test.cpp data_check_test.cpp fault_test.cpp measurements_file_test.cpp
    numbers_test.cpp starvation_test.cpp stopping_test.cpp)
add_dependencies(bench_test collsight collsight-mpi-worker collsight-nccl-worker stand_in_cuda stand_in_nccl
  stand_in_nccl_2_28)
