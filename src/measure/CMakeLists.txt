file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_library(measure SOURCES ${sources} USES collsight::bench collsight::launch collsight::trace)
