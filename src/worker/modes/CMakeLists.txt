collsight_folder(modes USES collsight::worker collsight::lab_row collsight::trial ${CMAKE_DL_LIBS})
