// The line kernels in double precision. Each precision has a file so that they compile side by side.
#include "stencil_lines.cuh"

namespace kernels::cuda {

template gridd_status stencil_by_lines<double>(kernel_call *, const stencil_task &, bool *);
template gridd_status stencil_by_lines<Complex<double>>(kernel_call *, const stencil_task &, bool *);
template gridd_status load_stencil_lines<double>(const Device &, error *);
template gridd_status load_stencil_lines<Complex<double>>(const Device &, error *);

} // namespace kernels::cuda
