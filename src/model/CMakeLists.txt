collsight_folder(model USES collsight::base collsight::stats collsight::rules)
target_link_libraries(collsight_model PRIVATE nlohmann_json::nlohmann_json)
