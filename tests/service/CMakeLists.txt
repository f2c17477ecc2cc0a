add_library(service_fixture OBJECT daemon.c fixture.c)
target_link_libraries(service_fixture PUBLIC libgridd PkgConfig::cmocka PkgConfig::jansson Threads::Threads m)

foreach(topic arrays connections devices errors examples interruptions jobs killed_clients lifecycle local_protocol
              programs protocol solvers threads transfers turns views)
  add_executable(service_${topic} test_${topic}.c)
  target_link_libraries(service_${topic} PRIVATE service_fixture)
  add_dependencies(service_${topic} gridd)
  add_test(NAME service_${topic} COMMAND service_${topic})
  set_tests_properties(service_${topic} PROPERTIES LABELS service TIMEOUT 300)
endforeach()

foreach(client service_local_protocol service_protocol)
  target_sources(${client} PRIVATE raw_client.c)
  target_link_libraries(${client} PRIVATE nng::nng)
endforeach()
target_sources(service_views PRIVATE ${PROJECT_SOURCE_DIR}/server/core/damage.c)
target_include_directories(service_views PRIVATE ${PROJECT_SOURCE_DIR}/server)
target_link_libraries(service_devices PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(service_examples example_by_name example_hamiltonian example_heat example_histogram
                 example_harmonic_well)

if(GRIDD_SANITIZE MATCHES "address")
  foreach(client gridctl service_interruptions service_lifecycle service_protocol service_threads)
    target_sources(${client} PRIVATE nng_close_leak.c)
  endforeach()
endif()
