file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_test(model SOURCES ${sources} USES collsight::model rapidcheck)
