file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_program(collsight bin SOURCES ${sources} USES collsight::base collsight::import collsight::output collsight::record
  collsight::check collsight::launch collsight::trials CLI11::CLI11)
set_source_files_properties(command.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Called by one of these names, collsight stands in for that program of nccl-tests.
foreach(test all_reduce all_gather reduce_scatter broadcast reduce alltoall alltoallv gather scatter sendrecv hypercube)
  add_custom_command(TARGET collsight POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink collsight $<TARGET_FILE_DIR:collsight>/${test}_perf)
endforeach()
