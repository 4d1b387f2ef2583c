file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_test(stats SOURCES ${sources} USES collsight::stats rapidcheck)
