# The generators, on a table that has forms which no operation has yet.
add_executable(generate_odd odd_table.c)
target_link_libraries(generate_odd PRIVATE generators)
set_target_properties(generate_odd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/gridd)
add_custom_command(OUTPUT gridd/ops.h COMMAND generate_odd c > gridd/ops.h DEPENDS generate_odd)
add_custom_target(odd_header DEPENDS gridd/ops.h)
add_dependencies(generated_files odd_header)

file(CONFIGURE OUTPUT typed_calls.cpp CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/typed_calls.c\"\n")
add_executable(typed_calls_c typed_calls.c)
add_executable(typed_calls_cxx ${CMAKE_CURRENT_BINARY_DIR}/typed_calls.cpp)
set_target_properties(typed_calls_cxx PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
foreach(test typed_calls_c typed_calls_cxx)
  target_include_directories(${test} PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/include)
  add_dependencies(${test} odd_header)
  add_test(NAME ${test} COMMAND ${test})
endforeach()
