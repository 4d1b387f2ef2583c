file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_library(campaign SOURCES ${sources} USES collsight::model collsight::stats collsight::measure)
