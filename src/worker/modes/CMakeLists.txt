collsight_folder(modes USES collsight::worker ${CMAKE_DL_LIBS})
