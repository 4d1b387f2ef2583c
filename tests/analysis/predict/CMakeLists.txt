file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_test(predict SOURCES ${sources} USES collsight::predict rapidcheck)
add_dependencies(predict_test collsight)
