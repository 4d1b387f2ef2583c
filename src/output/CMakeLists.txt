file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_library(output SOURCES ${sources} USES collsight::diagnose nlohmann_json::nlohmann_json
  collsight::check collsight::trials)
include(report/assets.cmake)
