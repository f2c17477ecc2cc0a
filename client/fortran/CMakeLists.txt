# The module is one source file, as users of another compiler have to build it themselves.
set(GRIDD_FORTRAN_PARTS c_calls.f90 connections.f90 arrays.f90 jobs.f90)
list(TRANSFORM GRIDD_FORTRAN_PARTS PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(GRIDD_FORTRAN_PARTS ${GRIDD_FORTRAN_PARTS} CACHE INTERNAL "")

function(write_fortran_module generator file)
  add_custom_command(OUTPUT ${file}
    COMMAND ${generator} fortran-constants > ${file}
    COMMAND ${CMAKE_COMMAND} -E cat ${GRIDD_FORTRAN_PARTS} >> ${file}
    COMMAND ${generator} fortran >> ${file}
    DEPENDS ${generator} ${GRIDD_FORTRAN_PARTS})
endfunction()

write_fortran_module(generate ${GRIDD_GENERATED}/gridd.f90)
add_custom_target(fortran_source ALL DEPENDS ${GRIDD_GENERATED}/gridd.f90)

if(GRIDD_HAS_FORTRAN)
  add_library(gridd_fortran STATIC ${GRIDD_GENERATED}/gridd.f90)
  add_dependencies(gridd_fortran fortran_source)
  set_target_properties(gridd_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${GRIDD_GENERATED}/fortran)
  target_include_directories(gridd_fortran PUBLIC $<BUILD_INTERFACE:${GRIDD_GENERATED}/fortran>)
  target_link_libraries(gridd_fortran PUBLIC libgridd)
  # It only passes arguments on, and has hundreds of subroutines.
  target_compile_options(gridd_fortran PRIVATE -O1)
endif()
