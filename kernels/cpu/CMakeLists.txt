add_library(kernels_cpu STATIC
  backend.cpp
  fold.cpp
  gather.cpp
  points.cpp
  pool.cpp
  scatter.cpp
  scatter_buckets.cpp
  scatter_copies.cpp
  scatter_owners.cpp
  stencil.cpp
  stencil_rows.cpp
  stencil_tiles.cpp
  tiling.cpp
  weighted_sum.cpp)
target_link_libraries(kernels_cpu PUBLIC kernel_interface PRIVATE OpenMP::OpenMP_CXX)
# Fused multiply-adds round less, and unlike -ffast-math they leave NaN, infinities and the order of sums alone.
target_compile_options(kernels_cpu PRIVATE -ffp-contract=fast -fno-exceptions $<$<CONFIG:RelWithDebInfo>:-O3>)
