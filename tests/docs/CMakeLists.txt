# The commands' own tests run the same code under the sanitizers.
if(COLLSIGHT_SANITIZE OR NOT TARGET collsight-mpi-worker)
  return()
endif()

collsight_test(docs SOURCES account.cpp page.cpp commands_test.cpp references_test.cpp)
add_dependencies(docs_test collsight collsight-mpi-worker collsight-socket collsight-cupti nccl-profiler-collsight
  nccl-replay)
