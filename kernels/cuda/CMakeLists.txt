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

add_library(gridd_cuda MODULE
  stencil_lines_single.cu stencil_lines_double.cu stencil_tiled.cu stencil_small.cu stencil.cu tiling.cu
  scatter.cu scatter_bins.cu gather.cu elementwise.cu streams.cu memory.cu backend.cu)
target_link_libraries(gridd_cuda PRIVATE kernel_interface)
target_compile_options(gridd_cuda PRIVATE -Xcompiler=-Wall,-Wextra)
set_target_properties(gridd_cuda PROPERTIES
  PREFIX "" OUTPUT_NAME cuda LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gridd
  CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static CUDA_VISIBILITY_PRESET hidden)
