# The documents that are installed beside the targets, and CPack's archive and Debian package.

install(FILES LICENSE NOTICE README.md DESTINATION share/doc/collsight)
install(DIRECTORY docs examples DESTINATION share/doc/collsight USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

# Only the archive and the wheel take this component.
get_property(programs GLOBAL PROPERTY COLLSIGHT_PROGRAMS)
install(CODE "set(programs \"${programs}\")
  set(origins \"${PROJECT_BINARY_DIR}/carried_libraries.txt\")
  include(\"${CMAKE_CURRENT_LIST_DIR}/CarryLibraries.cmake\")"
  COMPONENT libraries EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_FILE_NAME collsight-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Measures, records, explains and tunes NCCL collectives")
set(CPACK_PACKAGE_DESCRIPTION "collsight benchmarks a cluster, records unchanged NCCL programs, and says
which rank, link or setting makes them slow or stuck. It loads the machine's
own CUDA and NCCL as it runs, and uses Open MPI where there is no GPU.")
set(CPACK_PACKAGE_CONTACT "The collsight project")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageKinds.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libnccl2)
include(CPack)
