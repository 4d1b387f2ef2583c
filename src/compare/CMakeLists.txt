collsight_library(compare SOURCES cases.cpp compare.cpp differences.cpp noise.cpp run.cpp USES collsight::diagnose)
