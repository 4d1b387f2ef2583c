collsight_test(report SOURCES browser.cpp commands_test.cpp page_test.cpp small_run.cpp USES collsight::output)
add_dependencies(report_test collsight collsight-mpi-worker collsight-socket)
