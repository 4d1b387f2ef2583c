# CPack reads this once for each kind of package. A Debian package depends on the libraries that an archive carries.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build} collsight libraries /)
endif()
