collsight_library(contender SOURCES contender.cpp USES collsight::launch collsight::stats Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(collsight_contender nccl-profiler-collsight)

collsight_program(profiler-callbacks tools SOURCES all_reduce_events.cpp callbacks.cpp floor.cpp
  USES collsight::contender collsight::writer collsight::trace)

collsight_program(profiler-slowdown tools SOURCES gpu_ranks.cpp slowdown.cpp switchboard.cpp
  USES collsight::contender)
# NCCL finds the switchboard among the program's own symbols.
set_target_properties(profiler-slowdown PROPERTIES ENABLE_EXPORTS ON)
set_source_files_properties(switchboard.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
