# A script for pip_backend: the ELF `file` looks for its libraries in `folders` from now on. Those take no more room
# than the ones that it had.
if(folders)
  file(RPATH_SET FILE ${file} NEW_RPATH ${folders})
else()
  file(RPATH_REMOVE FILE ${file})
endif()
