add_executable(gridctl
  main.c help.c report.c session.c status.c words.c
  bench/bench.c bench/inputs.c bench/laplace_rows.c bench/scatter_rows.c
  files/array_file.c files/npy.c files/npy_header.c files/outputs.c
  jobs/flag_value.c jobs/job.c jobs/job_file.c jobs/job_flags.c jobs/parameter.c)
target_include_directories(gridctl PRIVATE . ${GRIDD_GENERATED})
target_link_libraries(gridctl PRIVATE libgridd_static PkgConfig::jansson m)
