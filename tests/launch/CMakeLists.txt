collsight_test(launch SOURCES child_test.cpp launcher_test.cpp placement_test.cpp USES collsight::launch)
