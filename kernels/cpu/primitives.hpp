// The CPU's entries of backend_calls that have files of their own. Each has done its work when it returns.
#pragma once

#include "kernels.h"

namespace kernels::cpu {

gridd_status stencil(kernel_call *call, const stencil_task *task) noexcept;
gridd_status scatter(kernel_call *call, const scatter_task *task) noexcept;
gridd_status settle(kernel_call *call, const settle_task *task) noexcept;
gridd_status gather(kernel_call *call, const gather_task *task) noexcept;
gridd_status find_stray(kernel_call *call, const index_map *map, int64_t *point) noexcept;

} // namespace kernels::cpu
