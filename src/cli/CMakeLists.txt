file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_program(collsight bin SOURCES ${sources} USES collsight::base collsight::output collsight::record
  CLI11::CLI11
  $<TARGET_NAME_IF_EXISTS:collsight_check> $<TARGET_NAME_IF_EXISTS:collsight_launch>
  $<TARGET_NAME_IF_EXISTS:collsight_trials> $<TARGET_NAME_IF_EXISTS:collsight_import>)
set_source_files_properties(command.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
