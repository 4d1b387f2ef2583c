collsight_test(report SOURCES browser.cpp page_test.cpp small_run.cpp USES collsight::output)
