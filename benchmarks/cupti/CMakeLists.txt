set(probe ${PROJECT_SOURCE_DIR}/src/probes/cupti)
collsight_program(cupti_launches tools SOURCES cupti_launches.cpp ${probe}/api.cpp ${probe}/redirect.cpp
  USES collsight::writer)
collsight_program(cupti_benchmark tools SOURCES cupti_benchmark.cpp USES collsight::stats)
add_dependencies(cupti_benchmark cupti_launches collsight-cupti)
