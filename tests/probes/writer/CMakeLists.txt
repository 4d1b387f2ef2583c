collsight_program(write_records tests SOURCES write_records.cpp USES collsight::writer)
collsight_test(writer SOURCES disk_test.cpp summary_test.cpp writer_test.cpp USES collsight::writer)
add_dependencies(writer_test write_records)
