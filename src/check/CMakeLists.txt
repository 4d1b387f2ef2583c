file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_library(check SOURCES ${sources} USES collsight::bench collsight::diagnose collsight::launch)
