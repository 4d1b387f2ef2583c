file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_program(collsight bin SOURCES ${sources} USES collsight::base collsight::import collsight::output collsight::record
  collsight::check collsight::launch collsight::trials CLI11::CLI11)
set_source_files_properties(command.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
