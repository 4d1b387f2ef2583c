collsight_library(predict SOURCES curve.cpp price_list.cpp workload.cpp
  USES collsight::model collsight::stats collsight::diagnose)
