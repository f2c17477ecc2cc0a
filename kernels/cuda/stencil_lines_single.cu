// The line kernels in single precision. Each precision has a file so that they compile side by side.
#include "stencil_lines.cuh"

namespace kernels::cuda {

template gridd_status stencil_by_lines<float>(kernel_call *, const stencil_task &, bool *);
template gridd_status stencil_by_lines<Complex<float>>(kernel_call *, const stencil_task &, bool *);
template gridd_status load_stencil_lines<float>(const Device &, error *);
template gridd_status load_stencil_lines<Complex<float>>(const Device &, error *);

} // namespace kernels::cuda
