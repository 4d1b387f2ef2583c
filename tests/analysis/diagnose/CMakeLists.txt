collsight_test(diagnose SOURCES budget_test.cpp configuration_test.cpp hang_test.cpp late_rank_test.cpp link_test.cpp
  mismatch_test.cpp USES collsight::diagnose)
