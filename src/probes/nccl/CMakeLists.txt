file(GLOB sampler_sources CONFIGURE_DEPENDS sampler/*.cpp)
collsight_library(sampler SOURCES ${sampler_sources} USES collsight::writer)

collsight_library(any_plugin SOURCES any_plugin.cpp USES ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.cpp stamps/*.cpp)
list(FILTER sources EXCLUDE REGEX /any_plugin.cpp$)
collsight_plugin(nccl-profiler-collsight exports.map SOURCES ${sources}
  USES collsight::any_plugin collsight::sampler)
