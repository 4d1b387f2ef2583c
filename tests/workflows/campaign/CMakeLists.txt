collsight_test(campaign SOURCES campaign_test.cpp profiles_test.cpp sweep_test.cpp USES collsight::model)
add_dependencies(campaign_test collsight collsight-mpi-worker collsight-nccl-worker stand_in_cuda stand_in_nccl)
