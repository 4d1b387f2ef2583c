file(GLOB sources CONFIGURE_DEPENDS *.cpp perfetto/*.cpp)
collsight_library(output SOURCES ${sources} USES collsight::diagnose nlohmann_json::nlohmann_json
  collsight::check collsight::predict collsight::compare collsight::trials)
find_package(SQLite3 REQUIRED)
find_path(PROTOZERO_HEADERS protozero/pbf_writer.hpp REQUIRED)
target_link_libraries(collsight_output PRIVATE SQLite::SQLite3)
target_include_directories(collsight_output SYSTEM PRIVATE ${PROTOZERO_HEADERS})
include(report/assets.cmake)
