file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(gridctl ${sources})
target_include_directories(gridctl PRIVATE . ${GRIDD_GENERATED})
target_link_libraries(gridctl PRIVATE libgridd_static nng::nng PkgConfig::jansson PkgConfig::png m ${CMAKE_DL_LIBS})
