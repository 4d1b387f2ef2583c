# The shipped studies are built into the program.
foreach(name proxy-socket one-rank mpi-tcp)
  set(file ${CMAKE_CURRENT_SOURCE_DIR}/studies/${name}.toml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  string(APPEND STUDIES "{\"${name}\", R\"study(${text})study\"},\n")
endforeach()
configure_file(shipped.cpp.in shipped.cpp @ONLY)

collsight_library(lab
  SOURCES cases.cpp checks.cpp command_run.cpp known_fields.cpp lab.cpp manifest.cpp metric.cpp pinning.cpp
    recorded.cpp results.cpp row.cpp run.cpp session.cpp setup.cpp testbed.cpp study.cpp study_folder.cpp table_shape.cpp
    tables.cpp threads.cpp toml_tree.cpp ${CMAKE_CURRENT_BINARY_DIR}/shipped.cpp
  USES collsight::worker collsight::diagnose collsight::launch collsight::writer collsight::stats)

# Only its headers are used, so that the program needs no toml++ where it runs.
find_path(TOMLPLUSPLUS_HEADERS toml++/toml.h REQUIRED)
target_include_directories(collsight_lab SYSTEM PRIVATE ${TOMLPLUSPLUS_HEADERS})
# Optimising it takes far longer than it will ever run.
set_source_files_properties(toml_tree.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
