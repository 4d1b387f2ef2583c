collsight_folder(writer USES collsight::summary Threads::Threads ${CMAKE_DL_LIBS})
