file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_library(tune SOURCES ${sources} USES collsight::rules collsight::model collsight::stats collsight::diagnose)
