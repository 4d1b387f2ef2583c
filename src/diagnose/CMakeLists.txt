file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_library(diagnose SOURCES ${sources} USES collsight::rules collsight::trace)
