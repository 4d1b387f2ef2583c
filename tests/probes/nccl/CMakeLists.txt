add_subdirectory(tools)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_test(nccl_probe SOURCES ${sources} USES collsight::sampler)
add_dependencies(nccl_probe_test nccl-replay)
