# Finds the libraries, in the versions that dependencies.txt asks for: first in ./dev's own prefix, then the system's.
file(REAL_PATH ${PROJECT_SOURCE_DIR}/.deps/conda GRIDD_PRIVATE_PREFIX)
list(APPEND CMAKE_PREFIX_PATH ${GRIDD_PRIVATE_PREFIX})

file(STRINGS ${PROJECT_SOURCE_DIR}/dependencies.txt dependencies REGEX "^[a-z]")
foreach(dependency IN LISTS dependencies)
  if(dependency MATCHES "^([a-z0-9_-]+)>=([0-9.]+)")
    set(least_${CMAKE_MATCH_1} ${CMAKE_MATCH_2})
  endif()
endforeach()

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(nng ${least_nng} QUIET)
if(NOT nng_FOUND)
  message(FATAL_ERROR "gridd needs nng 1.x, from ${least_nng} on. `./dev setup build test` installs it without root.")
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(uv REQUIRED IMPORTED_TARGET libuv>=${least_libuv})
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson>=${least_jansson})
pkg_check_modules(png REQUIRED IMPORTED_TARGET libpng>=${least_libpng})
pkg_check_modules(fftw REQUIRED IMPORTED_TARGET fftw3>=${least_fftw} fftw3f>=${least_fftw})
find_library(fftw_omp fftw3_omp HINTS ${fftw_LIBRARY_DIRS} REQUIRED)
find_library(fftwf_omp fftw3f_omp HINTS ${fftw_LIBRARY_DIRS} REQUIRED)
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas>=${least_openblas})
pkg_get_variable(openblas_options openblas openblas_config)
if(NOT "USE_OPENMP=1" IN_LIST openblas_options)
  message(WARNING "gridd: this OpenBLAS has threads of its own, which fight the daemon's and make matrix products "
                  "several times slower. `./dev setup build` installs its OpenMP build.")
endif()
if(GRIDD_TESTS)
  pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka>=${least_cmocka})
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Fortran.cmake)

# Libraries from the private prefix are copied to lib/gridd, so that bin/ and lib/ also work away from the checkout.
set(GRIDD_PRIVATE_LIBDIR ${CMAKE_INSTALL_LIBDIR}/gridd)
get_target_property(nng_library nng::nng LOCATION)
set(libraries ${nng_library} ${uv_LINK_LIBRARIES} ${jansson_LINK_LIBRARIES} ${png_LINK_LIBRARIES}
              ${fftw_omp} ${fftwf_omp} ${fftw_LINK_LIBRARIES} ${openblas_LINK_LIBRARIES})
set(GRIDD_LICENCES ${PROJECT_BINARY_DIR}/licenses)
include(${CMAKE_CURRENT_LIST_DIR}/CopyLibraries.cmake)
list_private_libraries(GRIDD_PRIVATE_LIBRARIES ${GRIDD_PRIVATE_PREFIX} ${libraries})
list_private_libraries(test_libraries ${GRIDD_PRIVATE_PREFIX} ${cmocka_LINK_LIBRARIES})
copy_libraries(${GRIDD_PRIVATE_PREFIX} "${GRIDD_PRIVATE_LIBRARIES};${test_libraries}"
               ${PROJECT_BINARY_DIR}/${GRIDD_PRIVATE_LIBDIR})
copy_licences(${GRIDD_PRIVATE_PREFIX} "${GRIDD_PRIVATE_LIBRARIES}" ${GRIDD_LICENCES})

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(CMAKE_INSTALL_RPATH $ORIGIN/${bin_to_lib} $ORIGIN/${bin_to_lib}/gridd $ORIGIN/gridd)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # adds only folders outside the checkout
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
list(APPEND CMAKE_PLATFORM_IMPLICIT_LINK_DIRECTORIES ${GRIDD_PRIVATE_PREFIX}/lib) # never a search path
