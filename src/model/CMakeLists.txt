collsight_library(model SOURCES collective.cpp USES collsight::base)
