add_executable(gridctl
  main.c help.c report.c session.c status.c words.c
  bench/bench.c bench/inputs.c bench/laplace_rows.c bench/scatter_rows.c
  bench/children.c bench/own_context.c bench/service.c bench/service_jobs.c bench/service_transfers.c
  files/array_file.c files/npy.c files/npy_header.c files/outputs.c
  jobs/flag_value.c jobs/job.c jobs/job_file.c jobs/job_flags.c jobs/parameter.c jobs/steps.c)
target_include_directories(gridctl PRIVATE . ${GRIDD_GENERATED})
target_link_libraries(gridctl PRIVATE libgridd_static nng::nng PkgConfig::jansson m ${CMAKE_DL_LIBS})
