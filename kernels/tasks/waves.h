/* Maxwell's equations on a Yee grid with absorbing layers, and their adjoint.
 *
 * The axes are z, y and x. A 2D grid has one row along y and no differences along it, which leaves Ey, Hz and Hx.
 * So that single precision suits any units, signals are near 1, and lengths are in units of the spacing along x, unless
 * that is thousands of times another. */
#ifndef KERNELS_TASKS_WAVES_H
#define KERNELS_TASKS_WAVES_H

#include "values.h"

#define WAVE_E0 8.8541878128e-12
#define WAVE_M0 1.2566370614359173e-6

enum { WAVE_Z, WAVE_Y, WAVE_X };
enum { WAVE_E, WAVE_H };
enum { WAVE_CA, WAVE_CB, WAVE_CQ, WAVE_MATERIALS };
enum { WAVE_DECAY, WAVE_GAIN, WAVE_STRETCH, WAVE_PROFILES }; /* b, a and 1 / kappa */
enum { WAVE_MAX_RADIUS = 4, WAVE_CHUNK = 16 };

/* The layers' memories exist only in two strips, below `low_end` and from `high_start` on. These reach a radius beyond
 * the layers, so a difference across their joint reads zeros. The high one always holds the last cell. */
struct wave_axis {
    int64_t cells, low, high; /* all, and those of the two layers */
    int64_t low_end, high_start;
    double spacing;
};

/* Zeros lie around every row and plane, as far as a difference reaches. Rows are whole chunks apart. */
struct wave_layout {
    int64_t stride[3], origin, size;
};

/* Offsets and sizes count elements. In a state, each array is there for every shot in turn. Those of E come first,
 * and make a frame. What the rest holds is the back end's business, but zeros stand for no field. */
struct wave_grid {
    gridd_dtype dtype;
    int rank, radius;
    struct wave_axis axis[3];
    double weights[3][WAVE_MAX_RADIUS];
    struct wave_layout field, strips[3];
    int64_t shots, frame_size, state_size;
    int64_t field_at[2][3];     /* [E or H][component] */
    int64_t memory_at[2][3][3]; /* [E or H][component][axis] */
    void *materials;            /* [WAVE_MATERIALS] fields */
    void *profiles;             /* [axis][E or H][WAVE_PROFILES][span]; 0 where a difference is to vanish */
    int64_t span;
};

/* How a back end steps grids of some dtype, rank and radius. */
struct wave_method {
    bool needs_spare;   /* a second state */
    int depth;          /* steps that it likes to take at once */
    int granule;        /* of the strips along x; it divides WAVE_CHUNK */
    int64_t idle_cells; /* whose step takes as long as a batch's step loses by being a batch of its own */
};

/* Which cells of a chunk hold points, and how many such cells come before it. */
struct wave_mark {
    uint32_t before, cells;
};

/* The sources or the receivers of a batch, numbered as in their input. A site is a cell that holds some. */
struct wave_points {
    int component;
    int64_t count, sites;
    const int64_t *cell;    /* [sites], rising: the place in an array of the state */
    const int64_t *start;   /* [sites + 1] in `members` */
    const int64_t *members; /* [count] */
    const int64_t *site_of; /* [count] */
    struct wave_mark *marks;
};

struct wave_range {
    int64_t first, count;
};

/* An item is a row of the grid. The first call also fills the profiles. The materials start as zeros. */
struct wave_model_task {
    const void *epsilon, *sigma, *mu; /* the last two may be NULL */
    double dt, alpha, length;
};

/* An item is a step. Point j's signal at step t is signals[t * step_stride + j * point_stride]. */
struct wave_signals_task {
    struct wave_points points;
    void *values; /* [steps][sites] */
    void *signals;
    int64_t step_stride, point_stride;
    double unit;         /* of the values, for `load` before they are multiplied by cb */
    double ricker_phase; /* for `load` without signals: pi * frequency * dt */
    double
        recorded_unit; /* for `compare`; for `load`, unless 0, it takes what `values` has recorded less the signals */
    double *squares;   /* [count], which `compare` adds those differences' squares to */
};

/* Step s adds to, or records in, values[s * stride + site]. */
struct wave_taps {
    const struct wave_mark *marks; /* NULL for none */
    int component;
    void *values;
    int64_t stride;
};

struct wave_steps_task {
    bool is_adjoint; /* the layers then filter a field before it is differenced, not after */
    int64_t steps;
    void **state, **spare; /* which the call may swap */
    struct wave_taps sources, receivers;
    void *frames; /* or NULL. Gets E after step s at s * frame_stride, but for the zeros around it */
    int64_t frame_stride;
};

/* An item is a row of the model, for one shot after another. */
struct wave_snapshot_task {
    const void *state;
    int component;
    double unit;
    void *snapshot;
};

/* An item is a row of the grid. Over steps, shots and components, adds adjoint[s] * (forward[s + 1] - forward[s]) to
 * the first of two fields of sums, and the same with a plus to the second. */
struct wave_correlate_task {
    const void *forward, *adjoint;
    int64_t steps;
    double *sums;
};

/* An item is a row of the model. A cell collects the sums of those that copy it. */
struct wave_fold_task {
    const double *sums;
    double factor;
    void *gradient;
};

static inline int64_t wave_model_extent(const struct wave_axis *axis) {
    return axis->cells - axis->low - axis->high;
}

#define WAVE_HAS_COMPONENT(rank, field, component) ((rank) == 3 || ((component) == WAVE_Y) == ((field) == WAVE_E))

struct kernel_call;

/* None waits or takes scratch. */
struct wave_calls {
    struct wave_method (*method)(const struct kernel_call *call, const struct wave_grid *grid);
    gridd_status (*prepare)(struct kernel_call *call, const struct wave_grid *grid, const struct wave_model_task *task,
                            struct wave_range range);
    /* An item is a chunk. */
    gridd_status (*mark)(struct kernel_call *call, const struct wave_grid *grid, const struct wave_points *points,
                         struct wave_range range);
    gridd_status (*load)(struct kernel_call *call, const struct wave_grid *grid, const struct wave_signals_task *task,
                         struct wave_range range);
    gridd_status (*unload)(struct kernel_call *call, const struct wave_grid *grid, const struct wave_signals_task *task,
                           struct wave_range range);
    gridd_status (*compare)(struct kernel_call *call, const struct wave_grid *grid,
                            const struct wave_signals_task *task, struct wave_range range);
    gridd_status (*snapshot)(struct kernel_call *call, const struct wave_grid *grid,
                             const struct wave_snapshot_task *task, struct wave_range range);
    gridd_status (*fold)(struct kernel_call *call, const struct wave_grid *grid, const struct wave_fold_task *task,
                         struct wave_range range);
    gridd_status (*correlate)(struct kernel_call *call, const struct wave_grid *grid,
                              const struct wave_correlate_task *task, struct wave_range range);
    gridd_status (*advance)(struct kernel_call *call, const struct wave_grid *grid, const struct wave_steps_task *task);
};

#endif
