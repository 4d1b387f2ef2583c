collsight_library(stats SOURCES chance.cpp line.cpp ratio.cpp spread.cpp summary.cpp)
