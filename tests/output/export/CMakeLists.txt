file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_test(output SOURCES ${sources} USES collsight::export)
