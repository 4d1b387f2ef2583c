collsight_folder(import_streams USES collsight::model)
find_package(simdjson REQUIRED)
target_link_libraries(${library} PRIVATE simdjson::simdjson)
