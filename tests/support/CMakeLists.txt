add_library(test_support STATIC)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_target(test_support SOURCES ${sources}
  USES collsight::trace GTest::gmock nlohmann_json::nlohmann_json)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(test_support PRIVATE
  COLLSIGHT_BUILD_DIR="${PROJECT_BINARY_DIR}" COLLSIGHT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# What nearly every test includes, parsed once. Its options must be those of collsight_test.
file(CONFIGURE OUTPUT test_headers.cpp CONTENT "int main() {}\n")
add_executable(test_headers ${CMAKE_CURRENT_BINARY_DIR}/test_headers.cpp)
target_link_libraries(test_headers PRIVATE GTest::gmock nlohmann_json::nlohmann_json)
target_compile_options(test_headers PRIVATE -O0)
target_precompile_headers(test_headers PRIVATE
  <algorithm> <chrono> <filesystem> <fstream> <random> <thread> <gmock/gmock.h> <nlohmann/json.hpp>)
