collsight_test(base SOURCES files_test.cpp input_test.cpp json_test.cpp spelling_test.cpp table_test.cpp text_test.cpp
  units_test.cpp USES collsight::base rapidcheck)
