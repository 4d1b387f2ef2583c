file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
collsight_library(diagnose SOURCES ${sources} USES collsight::rules collsight::matching collsight::compare)
