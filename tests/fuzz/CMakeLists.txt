# The last two readers belong to programs, not to libraries.
add_library(fuzz_targets STATIC)
collsight_target(fuzz_targets
  SOURCES files.cpp runs.cpp settings.cpp tables.cpp targets.cpp
    ${PROJECT_SOURCE_DIR}/src/probes/socket/delay.cpp
  USES collsight::import collsight::export collsight::search)
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(fuzz_targets PRIVATE -O0)

collsight_test(fuzz SOURCES limits_test.cpp names_test.cpp replay_test.cpp USES fuzz_targets)
add_dependencies(fuzz_test collsight)

if(CMAKE_BUILD_TYPE STREQUAL Fuzz)
  collsight_program(collsight-fuzz tools SOURCES main.cpp mutator.cpp record_mutator.cpp USES fuzz_targets)
  target_link_options(collsight-fuzz PRIVATE -fsanitize=fuzzer)
endif()
