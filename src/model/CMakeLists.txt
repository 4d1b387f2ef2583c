collsight_library(model SOURCES collective.cpp measurements_file.cpp USES collsight::base)
target_link_libraries(collsight_model PRIVATE nlohmann_json::nlohmann_json)
