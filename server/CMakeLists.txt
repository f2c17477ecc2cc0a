file(GLOB_RECURSE operation_sources CONFIGURE_DEPENDS ops/*.c)
add_library(operations STATIC ${operation_sources})
target_include_directories(operations PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(operations PUBLIC kernel_interface PkgConfig::jansson m)

file(GLOB daemon_sources CONFIGURE_DEPENDS *.c core/*.c net/*.c)
add_executable(gridd ${daemon_sources})
target_link_libraries(gridd PRIVATE operations kernels_cpu nng::nng PkgConfig::uv Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(gridd PRIVATE CUDA_MODULE_FROM_PROGRAM="../${CMAKE_INSTALL_LIBDIR}/gridd/cuda.so")

add_subdirectory(generate)

# Messages are cut to their buffers on purpose.
target_compile_options(operations PUBLIC $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>)
