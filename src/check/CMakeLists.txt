file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_library(check SOURCES ${sources} USES collsight::measure collsight::compare
  collsight::diagnose collsight::launch)
