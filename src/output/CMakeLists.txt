foreach(folder text json html export shell)
  add_subdirectory(${folder})
endforeach()
