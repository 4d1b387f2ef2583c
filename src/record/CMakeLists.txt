file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_library(record SOURCES ${sources} USES collsight::format Threads::Threads ${CMAKE_DL_LIBS})
