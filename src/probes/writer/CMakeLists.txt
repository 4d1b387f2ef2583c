collsight_folder(writer USES collsight::format Threads::Threads ${CMAKE_DL_LIBS})
