file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
collsight_library(output SOURCES ${sources} USES collsight::diagnose collsight::explain nlohmann_json::nlohmann_json
  collsight::check collsight::predict collsight::campaign collsight::compare collsight::tune collsight::trials
  collsight::record)
find_package(SQLite3 REQUIRED)
target_link_libraries(collsight_output PUBLIC collsight::lab)
target_link_libraries(collsight_output PRIVATE ${SQLite3_LIBRARIES})
target_include_directories(collsight_output SYSTEM PRIVATE ${SQLite3_INCLUDE_DIRS})
include(html/assets.cmake)
