# A cancelled thread unwinds through these files with the job's unwinder, which must find no handler of the
# C++ runtime that this library carries. They also define what the fortified headers would define inline.
set(interposers descriptor_calls.cpp thread_calls.cpp transfer_calls.cpp wait_calls.cpp)
set_source_files_properties(${interposers} PROPERTIES
  COMPILE_OPTIONS "-fno-exceptions;-U_FORTIFY_SOURCE" SKIP_UNITY_BUILD_INCLUSION ON)

collsight_plugin(collsight-socket exports.map
  SOURCES ${interposers} caller.cpp connections.cpp delay.cpp ends.cpp thread_counters.cpp probe.cpp
  USES collsight::writer)
