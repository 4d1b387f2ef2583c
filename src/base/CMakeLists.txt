collsight_library(base SOURCES draft.cpp files.cpp input.cpp json.cpp json_limits.cpp table.cpp table_feed.cpp table_number.cpp
  output_file.cpp text.cpp units.cpp)
target_link_libraries(collsight_base PUBLIC nlohmann_json::nlohmann_json)
find_package(ZLIB REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
target_link_libraries(collsight_base PRIVATE ZLIB::ZLIB ${ZSTD_LIBRARY})

if(fmt_VERSION VERSION_LESS 11)
  target_sources(collsight_base PRIVATE fmt_core.cpp)
  get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(collsight_base SYSTEM PUBLIC ${fmt_headers})
  set_source_files_properties(fmt_core.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
else()
  # From there on <fmt/core.h> is all of fmt, or lacks fmt::format unless asked.
  target_link_libraries(collsight_base PUBLIC fmt::fmt)
  target_compile_definitions(collsight_base PUBLIC FMT_DEPRECATED_HEAVY_CORE)
endif()
