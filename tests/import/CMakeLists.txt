file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_test(import SOURCES ${sources} USES collsight::import collsight::diagnose)
add_dependencies(import_test collsight)
