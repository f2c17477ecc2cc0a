/* The C interface of a back end: one device's memory, streams and primitives.
 *
 * Tasks are checked before they get here, and are never empty. Only the contents of arrays are untrusted, and may even
 * change during a call: a kernel bounds an index where it uses it. Array pointers are the device's, and are aligned to
 * their element's size and no more. All other pointers are the host's, and need to last only for the call. */
#ifndef KERNELS_H
#define KERNELS_H

#include "error.h"
#include "tasks/arrays.h"
#include "tasks/bands.h"
#include "tasks/grids.h"
#include "tasks/scatter.h"
#include "tasks/spectra.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Work on one stream runs in order, perhaps after the call has returned. One thread uses it at a time. */
struct stream;

/* A stream remembers this many places in its work, numbered from 0. */
enum { STREAM_MARKS = 32 };

/* Work that was captured once, to be launched as a whole. */
struct graph;

/* Which methods a back end may choose from. Tests and troubleshooting lower it. */
enum kernel_level {
    KERNELS_FASTEST,
    KERNELS_PORTABLE, /* fast methods, but only with the instructions that every supported device has */
    KERNELS_PLAIN     /* the simplest method */
};

struct kernel_call;

/* Who pays for the FFT plans that a back end keeps past a call. Each has plans of its own. */
struct payer {
    /* Before a plan is made. May call drop_plans. */
    gridd_status (*charge)(struct payer *payer, struct kernel_call *call, size_t bytes);
    /* When it is gone. From any thread. */
    void (*refund)(struct payer *payer, size_t bytes);
};

/* What every call into a back end carries. */
struct kernel_call {
    struct stream *stream;
    struct error *error;
    enum kernel_level level;
    /* Uninitialised device memory that lasts at least for the call's work, or NULL with `error` set. */
    void *(*scratch)(struct kernel_call *call, size_t bytes);
    /* Set by a primitive that has several methods to the one it chose, so that a test knows what it reached. */
    const char *method;
    struct payer *payer; /* or NULL */
    /* Optional. Asking for more scratch than this would drop the user's caches, and may yet fail. */
    size_t (*scratch_left)(const struct kernel_call *call);
};

struct backend;

struct backend_calls {
    void (*close)(struct backend *backend);
    gridd_status (*open_stream)(struct backend *backend, struct stream **stream, struct error *error);
    void (*close_stream)(struct stream *stream);

    /* Pooled and uninitialised; `bytes` is not 0. GRIDD_ENOMEM only after the pool has been emptied. */
    gridd_status (*allocate)(struct kernel_call *call, size_t bytes, void **memory);
    /* Takes effect after the stream's earlier work. `bytes` is what was asked of `allocate`. */
    void (*release)(struct kernel_call *call, void *memory, size_t bytes);
    /* Hands most of the pool's unused memory back to the system. Safe from any thread. */
    void (*trim)(struct backend *backend);
    /* The pool's unused memory. Safe from any thread. */
    size_t (*pooled_bytes)(struct backend *backend);
    /* Frees the plans of one payer, or with NULL of all, but for those in use. Safe from any thread. */
    void (*drop_plans)(struct backend *backend, const struct payer *payer);

    /* Locks host pages for the two calls below. Optional. Unpinning stalls the whole device, so it should be rare. */
    gridd_status (*pin)(struct kernel_call *call, void *host, size_t bytes);
    void (*unpin)(struct kernel_call *call, void *host);
    /* These use `host` until the stream gets there. It lies within one pinned range, or outside all. */
    gridd_status (*start_upload)(struct kernel_call *call, void *to, const void *host, size_t bytes);
    gridd_status (*start_download)(struct kernel_call *call, void *host, const void *from, size_t bytes);

    /* These are for memory that is not pinned, and are done with it on return. So a download waits. */
    gridd_status (*upload)(struct kernel_call *call, void *to, const void *host, size_t bytes);
    gridd_status (*download)(struct kernel_call *call, void *host, const void *from, size_t bytes);
    gridd_status (*copy)(struct kernel_call *call, void *to, const void *from, size_t bytes);
    gridd_status (*fill)(struct kernel_call *call, void *to, gridd_dtype dtype, int64_t count, union element value);

    /* From another device of the same back end. */
    gridd_status (*copy_from_peer)(struct kernel_call *call, void *to, const struct backend *peer, const void *from,
                                   size_t bytes);
    /* A download that needs none of the device's streams. Waits. Safe from any thread. */
    gridd_status (*fetch)(const struct backend *backend, void *host, const void *from, size_t bytes,
                          struct error *error);

    /* Optional. A zeroed block that shares no page with another, and that other processes can map. */
    gridd_status (*allocate_exported)(struct kernel_call *call, size_t bytes, void **memory, gridd_cuda_memory *name);
    /* Stalls the whole device. */
    void (*release_exported)(struct kernel_call *call, void *memory);

    /* Optional. Between these two, the stream's work is captured instead of run, and a primitive that would have to
     * wait fails with GRIDD_EINVAL. A graph keeps the addresses that it was given, and runs on any stream: so
     * it must use no memory that belongs to one. */
    gridd_status (*begin_graph)(struct kernel_call *call);
    /* With `graph` NULL, drops what was captured. */
    gridd_status (*end_graph)(struct kernel_call *call, struct graph **graph);
    gridd_status (*launch_graph)(struct kernel_call *call, struct graph *graph);
    void (*free_graph)(struct kernel_call *call, struct graph *graph);

    /* Moves a mark to the present end of the stream. */
    gridd_status (*mark)(struct kernel_call *call, int mark);
    /* Whether the work before a mark is done. Never waits. */
    gridd_status (*reached)(struct kernel_call *call, int mark, bool *done);
    /* Holds the stream's later work back until `other` gets to where its mark now is. */
    gridd_status (*follow)(struct kernel_call *call, struct stream *other, int mark);

    /* Waits for the stream. GRIDD_ELOST from any call means that the device will not work again in this process. */
    gridd_status (*finish)(struct kernel_call *call);
    gridd_status (*start_timer)(struct kernel_call *call);
    /* Waits, and gives the device's time for the stream's work since start_timer. */
    gridd_status (*stop_timer)(struct kernel_call *call, double *seconds);

    gridd_status (*stencil)(struct kernel_call *call, const struct stencil_task *task);
    gridd_status (*scatter)(struct kernel_call *call, const struct scatter_task *task);
    gridd_status (*settle)(struct kernel_call *call, const struct settle_task *task);
    gridd_status (*gather)(struct kernel_call *call, const struct gather_task *task);
    /* Waits, and gives the first point outside the grid, or -1, whatever `map->out_of_range` says. */
    gridd_status (*find_stray)(struct kernel_call *call, const struct index_map *map, int64_t *point);

    /* Each of these has its scratch before it writes. */
    gridd_status (*differences)(struct kernel_call *call, const struct differences_task *task);
    gridd_status (*regrid)(struct kernel_call *call, const struct regrid_task *task);
    /* Optional. Takes the stencil's x to be an interpolation of order 2, which it does not store. The stencil has a
     * y_in, real factors and no potential. `*ran` tells whether its terms and its grid suit the method. */
    gridd_status (*stencil_on_refined)(struct kernel_call *call, const struct regrid_task *coarse,
                                       const struct stencil_task *task, bool *ran);
    gridd_status (*convert)(struct kernel_call *call, const struct convert_task *task);
    gridd_status (*combine)(struct kernel_call *call, const struct combine_task *task);
    gridd_status (*reduce)(struct kernel_call *call, const struct reduce_task *task);
    gridd_status (*density)(struct kernel_call *call, const struct density_task *task);
    gridd_status (*overlap)(struct kernel_call *call, const struct overlap_task *task);
    gridd_status (*rotate)(struct kernel_call *call, const struct rotate_task *task);
    gridd_status (*project)(struct kernel_call *call, const struct boxes_task *task);
    gridd_status (*expand)(struct kernel_call *call, const struct boxes_task *task);
    gridd_status (*fft)(struct kernel_call *call, const struct fft_task *task);
    gridd_status (*sine)(struct kernel_call *call, const struct sine_task *task);
    gridd_status (*divide_by_symbol)(struct kernel_call *call, const struct symbol_task *task);

    /* Families whose tables are beside their tasks. */
    const struct point_calls *points;
    const struct exact_calls *exact;
    const struct nufft_calls *nufft;
    const struct pppm_calls *pppm;
    const struct wave_calls *waves;
};

struct backend {
    const struct backend_calls *calls;
    char description[160]; /* such as "NVIDIA H100 80GB HBM3, sm_90" */
    size_t memory_bytes;
    bool runs_one_job;  /* a job takes the whole device, and is done when its calls return */
    size_t piece_bytes; /* of input that take a few milliseconds: where a long job should pause */
};

/* The CPU, or one of `parts` equal shares of OpenMP's threads, with `memory_bytes` for arrays. */
gridd_status cpu_backend_open(size_t memory_bytes, int parts, struct backend **backend, struct error *error);

/* The CUDA back end is a module, opened at run time. It exports one object of this type. */
struct cuda_module {
    const char *version; /* GRIDD_VERSION: this interface may differ between releases */
    /* Fails, saying why, if there is no usable GPU. Creates no context. */
    gridd_status (*count_devices)(int *count, struct error *error);
    /* Creates the device's context and loads the kernels. */
    gridd_status (*open)(int ordinal, struct backend **backend, struct error *error);
};

#define CUDA_MODULE_SYMBOL "gridd_cuda_module"

#ifdef __cplusplus
}
#endif

#endif
