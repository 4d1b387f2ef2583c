collsight_program(tuner_benchmark tools SOURCES tuner_benchmark.cpp
  USES collsight::rules collsight::launch collsight::stats ${CMAKE_DL_LIBS})
add_dependencies(tuner_benchmark nccl-tuner-collsight)

if(TARGET noisy_sweep)
  collsight_program(tune_benchmark tools SOURCES tune_benchmark.cpp USES noisy_sweep collsight::launch collsight::stats)
  add_dependencies(tune_benchmark collsight)
endif()
