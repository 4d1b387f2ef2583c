collsight_test(trials SERIAL SOURCES draw_test.cpp live_test.cpp trials_test.cpp USES collsight::trials)
add_dependencies(trials_test collsight collsight-mpi-worker collsight-nccl-worker collsight-socket stand_in_cuda
  stand_in_nccl)
