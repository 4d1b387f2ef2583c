# The kinds of target. Each takes SOURCES, and USES for the targets that it may call.
# An installation has the layout of the build's bin, lib, libexec and share, since the program finds its parts
# relative to itself.

function(collsight_target target)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  target_sources(${target} PRIVATE ${ARG_SOURCES})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PUBLIC ${ARG_USES})
  collsight_compile_quickly(${target})
endfunction()

# A library, known to others as collsight::NAME. Its real name is left in `library`.
function(collsight_library name)
  collsight_unit_of(${name} library)
  if(NOT TARGET ${library})
    add_library(${library} STATIC)
  endif()
  add_library(collsight::${name} ALIAS ${library})
  set_property(TARGET ${library} APPEND PROPERTY COLLSIGHT_NAMES collsight::${name})
  get_target_property(own_names ${library} COLLSIGHT_NAMES)
  set(arguments ${ARGN})
  list(REMOVE_ITEM arguments ${own_names})
  collsight_target(${library} ${arguments})
  set(library ${library} PARENT_SCOPE)
endfunction()

# The library of all the sources in the current folder.
macro(collsight_folder name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  collsight_library(${name} SOURCES ${sources} ${ARGN})
endmacro()

# A program in the build's FOLDER: bin for users, libexec for workers, tools for developers.
function(collsight_program name folder)
  add_executable(${name})
  collsight_target(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  if(folder MATCHES "^(bin|libexec)$")
    # An archive or a wheel carries its libraries. Those of a module or a conda environment stay where they are.
    # A build with a path of its own would have it padded with empty entries, which mean the current folder.
    set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN/../libexec/collsight-libraries"
      INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
    # Only the older kind of path also serves the libraries that libarchive links. It outranks LD_LIBRARY_PATH,
    # by which the workers must find the user's NCCL.
    target_link_options(${name} PRIVATE LINKER:--$<IF:$<STREQUAL:${folder},bin>,disable,enable>-new-dtags
      LINKER:--as-needed)
    if(folder STREQUAL libexec)
      # The environment that collsight is installed in may have Open MPI.
      set_property(TARGET ${name} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib")
      # LD_LIBRARY_PATH may lead to a C++ runtime that is older than the compiler's.
      if(NOT COLLSIGHT_SANITIZE)
        target_link_options(${name} PRIVATE -static-libstdc++)
      endif()
    endif()
    install(TARGETS ${name} DESTINATION ${folder})
    set_property(GLOBAL APPEND PROPERTY COLLSIGHT_PROGRAMS $<TARGET_FILE:${name}>)
  endif()
endfunction()

# Another name for a program in bin.
function(collsight_link name program)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  file(CREATE_LINK ${program} ${PROJECT_BINARY_DIR}/bin/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/bin/${name} DESTINATION bin)
endfunction()

# A source file that the program reads as it runs, at PATH under the build or the installation.
function(collsight_file source path)
  configure_file(${source} ${PROJECT_BINARY_DIR}/${path} COPYONLY)
  get_filename_component(folder ${path} DIRECTORY)
  install(FILES ${PROJECT_BINARY_DIR}/${path} DESTINATION ${folder})
endfunction()

# A file at PATH that holds what `collsight ARGUMENT...` prints.
function(collsight_printed path)
  set(file ${PROJECT_BINARY_DIR}/${path})
  get_filename_component(folder ${path} DIRECTORY)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  add_custom_command(TARGET collsight POST_BUILD COMMAND collsight ${ARGN} > ${file} BYPRODUCTS ${file})
  install(FILES ${file} DESTINATION ${folder})
endfunction()

# A library that loads into users' jobs. It exports only what the version script EXPORTS lists, carries
# its own C++ runtime, and stays mapped, because NCCL unloads plugins while their threads still run.
function(collsight_plugin name exports)
  add_library(${name} MODULE)
  collsight_target(${name} ${ARGN})
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/${exports})
  target_link_options(${name} PRIVATE -Wl,--version-script=${script} -Wl,-z,nodelete -Wl,-z,now)
  if(NOT COLLSIGHT_SANITIZE)
    target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc -Wl,--no-undefined)
  endif()
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${script})
  install(TARGETS ${name} DESTINATION lib)
endfunction()

# The tests of one folder. Those that time real processes pass SERIAL, and then run alone.
function(collsight_test name)
  cmake_parse_arguments(ARG "SERIAL" "" "" ${ARGN})
  collsight_program(${name}_test tests ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name}_test PRIVATE test_support GTest::gmock_main)
  # Optimising the tests' own code takes far longer than running it.
  target_compile_options(${name}_test PRIVATE -O0)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${name}_test REUSE_FROM test_headers)
  endif()
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_PREFIX ${name}.
    PROPERTIES TIMEOUT 240 RUN_SERIAL ${ARG_SERIAL})
endfunction()
