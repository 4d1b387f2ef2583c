file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_test(jobs SOURCES ${sources})
add_dependencies(jobs_test collsight nccl-replay)
