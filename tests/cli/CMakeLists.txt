file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_test(cli SOURCES ${sources})
add_dependencies(cli_test collsight nccl-replay)
