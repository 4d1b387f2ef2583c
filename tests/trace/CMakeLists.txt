collsight_test(trace SOURCES recording_test.cpp start_order_test.cpp USES collsight::export)
