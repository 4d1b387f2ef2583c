collsight_library(format SOURCES fields.cpp layout.cpp)
