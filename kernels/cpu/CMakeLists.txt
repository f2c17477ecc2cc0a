file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(kernels_cpu STATIC ${sources})
target_link_libraries(kernels_cpu PUBLIC kernel_interface 
  PRIVATE OpenMP::OpenMP_CXX ${fftw_omp} ${fftwf_omp} PkgConfig::fftw PkgConfig::openblas)
# Fused multiply-adds round less, and unlike -ffast-math they leave NaN, infinities and the order of sums alone.
target_compile_options(kernels_cpu PRIVATE -ffp-contract=fast -fno-math-errno -fno-exceptions $<$<CONFIG:RelWithDebInfo>:-O3>)
