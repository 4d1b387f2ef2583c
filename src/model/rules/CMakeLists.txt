# It loads into jobs, so of base and model it uses only what is in their headers.
collsight_library(rules SOURCES index.cpp rule.cpp rule_file.cpp)
