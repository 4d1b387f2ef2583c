if(TARGET test_support)
  collsight_program(kineto_benchmark tools SOURCES kineto_benchmark.cpp USES test_support)
  add_dependencies(kineto_benchmark collsight)
endif()
