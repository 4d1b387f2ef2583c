collsight_test(compare SOURCES compare_test.cpp USES collsight::compare)
