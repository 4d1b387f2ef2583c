collsight_folder(import_streams USES collsight::model)
find_package(simdjson REQUIRED)
target_link_libraries(collsight_import_streams PRIVATE simdjson::simdjson)
