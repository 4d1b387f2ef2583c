collsight_library(search_worker SOURCES batch.cpp worker.cpp USES collsight::bench collsight::rules)
collsight_library(search USES collsight::search_worker collsight::tune collsight::check
  SOURCES crew.cpp journal.cpp live.cpp plan.cpp proof.cpp race.cpp search.cpp settings.cpp stopwatch.cpp verify.cpp)
