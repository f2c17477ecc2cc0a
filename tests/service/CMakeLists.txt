add_library(service_fixture OBJECT daemon.c fixture.c)
target_link_libraries(service_fixture PUBLIC libgridd PkgConfig::cmocka PkgConfig::jansson Threads::Threads m)

foreach(topic arrays connections errors examples jobs killed_clients lifecycle protocol threads)
  add_executable(service_${topic} test_${topic}.c)
  target_link_libraries(service_${topic} PRIVATE service_fixture)
  add_dependencies(service_${topic} gridd)
  add_test(NAME service_${topic} COMMAND service_${topic})
  set_tests_properties(service_${topic} PROPERTIES LABELS service TIMEOUT 300)
endforeach()

target_sources(service_protocol PRIVATE raw_client.c)
target_link_libraries(service_protocol PRIVATE nng::nng)
add_dependencies(service_examples example_by_name example_hamiltonian example_histogram)
