collsight_program(write_records tests SOURCES write_records.cpp USES collsight::record)
collsight_test(record SOURCES writer_test.cpp USES collsight::record)
add_dependencies(record_test write_records)
