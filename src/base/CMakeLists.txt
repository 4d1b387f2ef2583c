collsight_library(base SOURCES draft.cpp files.cpp fmt_core.cpp table.cpp table_feed.cpp table_number.cpp text.cpp units.cpp)
get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(collsight_base SYSTEM PUBLIC ${fmt_headers})
set_source_files_properties(fmt_core.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
