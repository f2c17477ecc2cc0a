# The installed tree finds its parts by relative paths, so it can be moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gridd)
set(staging ${PROJECT_BINARY_DIR}/package)

# What a program that links the static library needs besides.
cmake_path(IS_PREFIX GRIDD_PRIVATE_PREFIX ${nng_library} NORMALIZE nng_is_private)
if(nng_is_private)
  read_dynamic_tag(${nng_library} SONAME nng_file)
  set(nng_for_cmake $<INSTALL_PREFIX>/${GRIDD_PRIVATE_LIBDIR}/${nng_file})
  set(nng_for_pkg_config "\${libdir}/gridd/${nng_file} -Wl,-rpath,\${libdir}/gridd")
else()
  set(nng_for_cmake ${nng_library})
  set(nng_for_pkg_config ${nng_library})
endif()

set_target_properties(libgridd PROPERTIES EXPORT_NAME gridd)
set_target_properties(libgridd_static PROPERTIES EXPORT_NAME gridd_static)
set_property(TARGET libgridd_static PROPERTY INTERFACE_LINK_LIBRARIES
             $<BUILD_INTERFACE:nng::nng> $<INSTALL_INTERFACE:${nng_for_cmake}> -pthread ${CMAKE_DL_LIBS} m)

install(TARGETS gridd gridctl)
install(TARGETS libgridd libgridd_static EXPORT gridd INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET gridd_cuda)
  install(TARGETS gridd_cuda LIBRARY DESTINATION ${GRIDD_PRIVATE_LIBDIR})
endif()
list(TRANSFORM GRIDD_PRIVATE_LIBRARIES PREPEND ${PROJECT_BINARY_DIR}/${GRIDD_PRIVATE_LIBDIR}/ OUTPUT_VARIABLE copies)
install(PROGRAMS ${copies} DESTINATION ${GRIDD_PRIVATE_LIBDIR})
install(DIRECTORY ${GRIDD_LICENCES} TYPE DOC)
install(FILES include/gridd/gridd.h include/gridd/types.h ${GRIDD_GENERATED}/gridd/ops.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gridd)
install(FILES LICENSE TYPE DOC)

install(EXPORT gridd NAMESPACE gridd:: FILE gridd-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${staging}/gridd-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${staging}/gridd-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pkg_config_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/gridd.pc.in ${staging}/gridd.pc @ONLY)
install(FILES ${staging}/gridd.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
