collsight_test(trace SOURCES recording_test.cpp USES collsight::export)
