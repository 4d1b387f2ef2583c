file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_program(collsight bin SOURCES ${sources} USES collsight::export collsight::shell CLI11::CLI11)
set_source_files_properties(command.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Called by one of these names, collsight stands in for that program of nccl-tests.
foreach(test all_reduce all_gather reduce_scatter broadcast reduce alltoall alltoallv gather scatter sendrecv hypercube)
  collsight_link(${test}_perf collsight)
endforeach()

if(NOT CMAKE_CROSSCOMPILING)
  collsight_printed(share/man/man1/collsight.1 manual)
  collsight_printed(share/bash-completion/completions/collsight completion bash)
  collsight_printed(share/zsh/site-functions/_collsight completion zsh)
  collsight_printed(share/fish/vendor_completions.d/collsight.fish completion fish)
endif()
