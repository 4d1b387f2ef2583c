# Compiler settings that hold for every target.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Designated initialisers leave the other members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
# GCC takes the payload of a checked std::optional for uninitialised.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
# Clang objects to the inside of GCC 12's own std::stable_sort.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
# GCC 13 takes any inlined copy of a range that may have one element for an overflow.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^13\\.")
  add_compile_options(-Wno-array-bounds -Wno-stringop-overflow -Wno-stringop-overread)
endif()
add_link_options(-Wl,--gc-sections)
if(COLLSIGHT_WERROR)
  add_compile_options(-Werror)
endif()
if(COLLSIGHT_SANITIZE)
  # Line tables are all that a sanitizer's report needs, and they compile much faster than full debug data.
  set(CMAKE_CXX_FLAGS_DEBUG "-g1 -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=${COLLSIGHT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # These guard every use of a pointer, which triples unoptimised code. A null pointer is still a reported crash.
  add_compile_options(-fno-sanitize=null,alignment,pointer-overflow,vptr)
  add_link_options(-fsanitize=${COLLSIGHT_SANITIZE})
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # The libraries that are opened at run time name their opaque types differently.
    add_compile_options(-fno-sanitize=function)
    # As with GCC. It would make unoptimised code a third slower.
    add_compile_options(-fsanitize-address-use-after-return=never)
    # A probe that is preloaded into a plain program must bring the sanitizer along, as it does with GCC.
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
      OUTPUT_VARIABLE runtime)
    get_filename_component(runtime ${runtime} DIRECTORY)
    add_link_options(-shared-libsan LINKER:-rpath,${runtime})
  endif()
endif()

find_package(Threads REQUIRED)
add_compile_definitions(COLLSIGHT_VERSION="${PROJECT_VERSION}")
