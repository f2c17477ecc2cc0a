add_library(kernel_interface INTERFACE)
target_include_directories(kernel_interface INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

add_subdirectory(cpu)
add_subdirectory(cuda)
