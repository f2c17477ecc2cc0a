if(NOT GRIDD_CUDA)
  message(STATUS "gridd: CPU only, as GRIDD_CUDA is off")
  return()
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "gridd: CPU only, as nvcc was not found. Put it on PATH or set CUDACXX to use GPUs")
  unset(CMAKE_CUDA_COMPILER CACHE) # so that the next run looks again
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90) # 90 includes PTX, which the driver compiles for later cards
endif()
enable_language(CUDA)
message(STATUS "gridd: CUDA ${CMAKE_CUDA_COMPILER_VERSION}, for ${CMAKE_CUDA_ARCHITECTURES}")

find_package(CUDAToolkit QUIET)
find_path(cublas_headers cublas_v2.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_path(cufft_headers cufftXt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT cublas_headers OR NOT cufft_headers)
  message(FATAL_ERROR "nvcc is there, but cuBLAS's or cuFFT's headers are not. Install them, or set GRIDD_CUDA=OFF.")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cu)
add_library(gridd_cuda MODULE ${sources})
target_include_directories(gridd_cuda SYSTEM PRIVATE ${cublas_headers} ${cufft_headers})
set_property(TARGET gridd_cuda APPEND PROPERTY INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR}) # to open those two
target_link_libraries(gridd_cuda PRIVATE kernel_interface ${CMAKE_DL_LIBS})
target_compile_options(gridd_cuda PRIVATE -Xcompiler=-Wall,-Wextra)
set_target_properties(gridd_cuda PROPERTIES
  PREFIX "" OUTPUT_NAME cuda LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gridd
  CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static CUDA_VISIBILITY_PRESET hidden)
