file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_library(bench SOURCES ${sources} USES collsight::model collsight::stats collsight::record)
