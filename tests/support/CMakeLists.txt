add_library(test_support STATIC)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_target(test_support SOURCES ${sources}
  USES collsight::trace GTest::gmock nlohmann_json::nlohmann_json)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(test_support PRIVATE
  COLLSIGHT_BUILD_DIR="${PROJECT_BINARY_DIR}" COLLSIGHT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
