file(GLOB sources CONFIGURE_DEPENDS *.cpp)
collsight_plugin(collsight-cupti exports.map SOURCES ${sources} USES collsight::writer)
