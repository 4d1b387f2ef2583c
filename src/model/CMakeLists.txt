collsight_library(model SOURCES collective.cpp cost_table.cpp measurements_file.cpp series_words.cpp topology.cpp
  USES collsight::base)
target_link_libraries(collsight_model PRIVATE nlohmann_json::nlohmann_json)
