collsight_plugin(collsight-cupti exports.map
  SOURCES api.cpp buffers.cpp drain.cpp entry.cpp gpu_fact.cpp other_profiler.cpp names.cpp ranges.cpp redirect.cpp
    timeline_log.cpp tracer.cpp
  USES collsight::writer)
