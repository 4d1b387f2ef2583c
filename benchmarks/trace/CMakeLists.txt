if(TARGET test_support)
  collsight_program(why_benchmark tools SOURCES why_benchmark.cpp USES test_support)
  add_dependencies(why_benchmark collsight)
endif()
