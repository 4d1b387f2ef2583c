collsight_library(search_worker SOURCES batch.cpp worker.cpp USES collsight::worker collsight::rules)
collsight_library(search USES collsight::search_worker collsight::tune collsight::check
  SOURCES worker_pool.cpp journal.cpp live.cpp plan.cpp proof.cpp race.cpp search.cpp settings.cpp stopwatch.cpp verify.cpp)
