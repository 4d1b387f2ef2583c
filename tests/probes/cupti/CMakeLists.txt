function(cupti_test_library name source)
  add_library(${name} SHARED)
  collsight_target(${name} SOURCES ${source} USES ${ARGN})
  set_target_properties(${name} PROPERTIES
    CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

cupti_test_library(cupti_stand_in stand_in.cpp Threads::Threads)
cupti_test_library(other_profiler other_profiler.cpp cupti_stand_in)
target_link_options(other_profiler PRIVATE -Wl,-z,relro -Wl,-z,now)

collsight_program(cupti_job tests SOURCES job.cpp USES Threads::Threads ${CMAKE_DL_LIBS})
collsight_test(cupti SOURCES gpu_test.cpp recording_test.cpp sharing_test.cpp vtimeline_test.cpp
  USES collsight::writer)
add_dependencies(cupti_test collsight-cupti cupti_job other_profiler)

find_path(CUPTI_HEADERS cupti_activity.h HINTS ENV CUDA_HOME /usr/local/cuda
  PATH_SUFFIXES include extras/CUPTI/include)
find_path(NVTX_HEADERS nvtx3/nvToolsExt.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUPTI_HEADERS AND NVTX_HEADERS)
  target_sources(cupti_test PRIVATE declarations_test.cpp)
  target_include_directories(cupti_test SYSTEM PRIVATE ${CUPTI_HEADERS} ${NVTX_HEADERS})
endif()
