# Run while installing: copies the libraries that `programs` need, and a bare machine lacks, into
# libexec/collsight-libraries. The file `origins` gets their paths on this machine, by which a wheel finds their licences.
if(NOT programs)
  return()
endif()

if(POLICY CMP0207)
  cmake_policy(SET CMP0207 NEW)
endif()

# MPI must be the one whose mpirun starts the ranks. An older system C++ runtime than the machine's own could keep
# its NCCL from loading.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|util)\\.so" "^libmpi" "^libopen-"
  POST_EXCLUDE_REGEXES "^(/usr)?/lib.*/lib(stdc\\+\\+|gcc_s)\\.so")

foreach(library ${libraries})
  get_filename_component(name ${library} NAME)
  get_filename_component(file ${library} REALPATH)
  file(INSTALL ${file} DESTINATION ${CMAKE_INSTALL_PREFIX}/libexec/collsight-libraries RENAME ${name} TYPE FILE)
endforeach()
file(WRITE ${origins} "${libraries}")
