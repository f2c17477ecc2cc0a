foreach(example by_name hamiltonian heat histogram)
  add_executable(example_${example} ${example}.c)
  target_link_libraries(example_${example} PRIVATE libgridd m)
endforeach()
