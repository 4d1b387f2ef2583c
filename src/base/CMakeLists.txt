file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /fmt_core.cpp$)
collsight_library(base SOURCES ${sources} USES nlohmann_json::nlohmann_json)
find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)
target_link_libraries(${library} PRIVATE LibArchive::LibArchive ZLIB::ZLIB)
# iconv is part of glibc. But a conda environment has GNU libiconv's header beside libarchive's, which hides glibc's.
find_library(ICONV_LIBRARY iconv PATHS ${LibArchive_INCLUDE_DIR}/../lib NO_DEFAULT_PATH)
if(ICONV_LIBRARY)
  target_link_libraries(${library} PRIVATE ${ICONV_LIBRARY})
endif()
# Kept apart, so that the workers need not load libarchive and all that it links.
set_source_files_properties(archive.cpp input.cpp unpacker.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(fmt_VERSION VERSION_LESS 11)
  target_sources(${library} PRIVATE fmt_core.cpp)
  get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(${library} SYSTEM PUBLIC ${fmt_headers})
  set_source_files_properties(fmt_core.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
else()
  # From there on <fmt/core.h> is all of fmt, or lacks fmt::format unless asked.
  target_link_libraries(${library} PUBLIC fmt::fmt-header-only)
  target_compile_definitions(${library} PUBLIC FMT_DEPRECATED_HEAVY_CORE)
endif()
