collsight_program(socket_benchmark tools SOURCES socket_benchmark.cpp USES collsight::stats ${CMAKE_DL_LIBS})
target_include_directories(socket_benchmark PRIVATE ${PROJECT_SOURCE_DIR}/tests)
add_dependencies(socket_benchmark collsight-socket)
