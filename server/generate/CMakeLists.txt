add_library(generators OBJECT main.c c_header.c fortran.c fortran_types.c manual.c)
target_link_libraries(generators PUBLIC operations)
add_executable(generate)
target_link_libraries(generate PRIVATE generators)
set_target_properties(generate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tools)

file(MAKE_DIRECTORY ${GRIDD_GENERATED}/gridd)
set(generated ${GRIDD_GENERATED}/gridd/ops.h ${GRIDD_GENERATED}/operations_json.h ${GRIDD_GENERATED}/parameters.md)
add_custom_command(OUTPUT ${generated}
  COMMAND generate c > ${GRIDD_GENERATED}/gridd/ops.h
  COMMAND generate json > ${GRIDD_GENERATED}/operations_json.h
  COMMAND generate manual > ${GRIDD_GENERATED}/parameters.md
  DEPENDS generate
  COMMENT "Generating from the operation table")
add_custom_target(generated_files DEPENDS ${generated})
add_custom_target(manual
  COMMAND ${CMAKE_COMMAND} -E copy ${GRIDD_GENERATED}/parameters.md ${PROJECT_SOURCE_DIR}/docs/parameters.md
  DEPENDS generated_files)
