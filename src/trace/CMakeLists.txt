file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_library(trace SOURCES ${sources} USES collsight::format collsight::model collsight::stats Threads::Threads)
