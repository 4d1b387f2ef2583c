add_subdirectory(log)
add_subdirectory(hosts)
add_subdirectory(setup)
add_subdirectory(slow)
add_subdirectory(speed)
add_subdirectory(stacks)
add_subdirectory(history)
collsight_folder(diagnose
  USES collsight::diagnose_log collsight::diagnose_setup collsight::diagnose_slow collsight::diagnose_speed
    collsight::diagnose_history collsight::diagnose_hosts collsight::diagnose_stacks collsight::import)
