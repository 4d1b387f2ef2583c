collsight_test(bench USES collsight::bench
  SOURCES data_check_test.cpp fault_test.cpp measurements_file_test.cpp starvation_test.cpp)
