if(TARGET test_browser)
  collsight_program(report_benchmark tools SOURCES report_benchmark.cpp USES collsight::export test_browser)
endif()
