file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_library(launch SOURCES ${sources} USES collsight::base)
