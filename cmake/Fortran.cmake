# Enables Fortran if there is a compiler that can build the module, and says so if there is none.
option(GRIDD_FORTRAN "Build the Fortran module if there is a compiler" ON)
if(NOT GRIDD_FORTRAN OR GRIDD_SANITIZE)
  return()
endif()

include(CheckLanguage)
check_language(Fortran)
if(NOT CMAKE_Fortran_COMPILER)
  message(STATUS "gridd: no Fortran module, as no compiler was found. Set FC, or run `./dev setup fortran`")
  unset(CMAKE_Fortran_COMPILER CACHE) # so that the next run looks again
  return()
endif()
enable_language(Fortran)

include(CheckSourceCompiles)
check_source_compiles(Fortran
  "subroutine s(x)\ncharacter(*) :: x(..)\nselect rank (x)\nrank (0)\nerror stop x\nend select\nend\nend"
  has_fortran_2018 SRC_EXT f90)
if(NOT has_fortran_2018)
  message(STATUS "gridd: no Fortran module, as ${CMAKE_Fortran_COMPILER} lacks Fortran 2018's assumed rank")
  return()
endif()

message(STATUS "gridd: Fortran module, for ${CMAKE_Fortran_COMPILER_ID} ${CMAKE_Fortran_COMPILER_VERSION}")
set(GRIDD_HAS_FORTRAN ON)
set(CMAKE_Fortran_PREPROCESS OFF)
# gfortran takes every assignment that allocates an array for a use of its undefined bounds.
set(fortran_warnings -std=f2018 -Wall -Wextra -Wimplicit-interface -Wno-uninitialized -Wno-maybe-uninitialized)
add_compile_options("$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:${fortran_warnings}>")
