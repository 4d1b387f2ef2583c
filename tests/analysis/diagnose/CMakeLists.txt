file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_test(diagnose SOURCES ${sources} USES collsight::export rapidcheck)
