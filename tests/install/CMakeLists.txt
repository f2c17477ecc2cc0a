# A user's project. check.sh builds it against an installed gridd.
cmake_minimum_required(VERSION 3.24)
project(consumer C)

find_package(gridd 0.1 REQUIRED)
foreach(library gridd gridd_static)
  add_executable(with_${library} ../../client/examples/hamiltonian.c)
  target_link_libraries(with_${library} PRIVATE gridd::${library} m)
endforeach()
