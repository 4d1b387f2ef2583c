file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
collsight_library(import SOURCES ${sources} USES collsight::trace)
find_package(simdjson REQUIRED)
target_link_libraries(collsight_import PRIVATE simdjson::simdjson)
