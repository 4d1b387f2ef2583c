add_library(test_browser STATIC)
collsight_target(test_browser SOURCES browser.cpp USES test_support)

collsight_test(report SOURCES commands_test.cpp page_test.cpp small_run.cpp USES collsight::export test_browser)
add_dependencies(report_test collsight collsight-mpi-worker collsight-socket)
