# What makes a build quick. Most of its time goes into the same library headers and templates, again in each unit.

# ccache takes precompiled headers only with this sloppiness, and in depend mode a miss costs nothing extra.
find_program(COLLSIGHT_CCACHE ccache)
if(COLLSIGHT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1 ${COLLSIGHT_CCACHE})
  add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()
add_compile_options(-pipe)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The target that holds the current folder's library NAME. A unity build joins related folders into one.
function(collsight_unit_of name result)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  if(NOT CMAKE_UNITY_BUILD)
  elseif(folder MATCHES "^(base|import|analysis|workflows|worker/modes|worker$)")
    string(REGEX REPLACE "/.*" "" name ${folder})
  elseif(folder MATCHES "^output/(text|json|html|shell)")
    set(name output)
  endif()
  set(${result} collsight_${name} PARENT_SCOPE)
endfunction()

# From here on, the targets of this folder and of those below it share one parsed copy of these headers. A unity
# build has too few units to gain by that, and GCC is slower with it on large ones.
macro(collsight_precompile_headers)
  if(NOT CMAKE_UNITY_BUILD AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    file(CONFIGURE OUTPUT headers.cpp CONTENT "")
    add_library(collsight_headers STATIC ${CMAKE_CURRENT_BINARY_DIR}/headers.cpp)
    target_link_libraries(collsight_headers PRIVATE nlohmann_json::nlohmann_json)
    target_precompile_headers(collsight_headers PRIVATE <algorithm> <chrono> <filesystem> <functional> <map> <set>
      <variant> <vector> <nlohmann/json.hpp>)
    set(COLLSIGHT_PRECOMPILED TRUE)
  endif()
endmacro()

function(collsight_compile_quickly target)
  if(COLLSIGHT_PRECOMPILED)
    # A program would get -fPIE, for which the headers were not compiled.
    target_compile_options(${target} PRIVATE -fPIC)
    target_link_libraries(${target} PRIVATE nlohmann_json::nlohmann_json)
    set_target_properties(${target} PROPERTIES PRECOMPILE_HEADERS_REUSE_FROM collsight_headers)
  endif()
  # This code mostly waits or prints, and -O2 takes twice as long to compile. At -Og, GCC takes a long text for
  # an overflow of a string's own small buffer.
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  if(folder MATCHES "^src/(launch|workflows|cli|output/(text|json|html|shell))")
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>
      "$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-stringop-overflow;-Wno-stringop-overread>")
  endif()
endfunction()
