collsight_library(stats SOURCES chance.cpp line.cpp summary.cpp)
