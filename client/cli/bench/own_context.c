/* The baseline: a process with a CUDA context of its own. It calls the driver, which is opened at run time, and has the
 * easiest of jobs, so that no runtime or framework is held against it. Its device is named as CUDA_VISIBLE_DEVICES
 * would. Such a process is killed when it has reported, so it frees nothing. */
#include "bench/service.h"

#include "clock.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BURST = 20000, GRAPH_NODES = 250, THREADS = 128, NON_BLOCKING = 1 };

static const char add_one[] = ".version 7.0\n.target sm_80\n.address_size 64\n"
                              ".visible .entry add_one(.param .u64 y) {\n"
                              "  .reg .u32 block, thread; .reg .u64 at; .reg .f64 value;\n"
                              "  ld.param.u64 at, [y]; mov.u32 block, %ctaid.x; mov.u32 thread, %tid.x;\n"
                              "  mad.lo.u32 thread, block, 128, thread; mad.wide.u32 at, thread, 8, at;\n"
                              "  ld.f64 value, [at]; add.f64 value, value, 1.0; st.f64 [at], value;\n"
                              "  ret;\n}\n";

typedef void any_function(void);

static any_function *function_in(void *library, const char *name) {
    void *symbol = library ? dlsym(library, name) : NULL;
    any_function *function = NULL;
    memcpy((void *)&function, (const void *)&symbol, sizeof function);
    return function;
}

/* ---- The driver. Its handles are pointers, and 0 is success. ---- */

static void *driver;

static any_function *driver_function(const char *name) {
    any_function *function = function_in(driver, name);
    if (!function)
        exit(fail("the baseline cannot find %s in NVIDIA's driver", name));
    return function;
}

static void require(int result, const char *name) {
    if (result != 0)
        exit(fail("the baseline's %s failed with CUDA's error %d", name, result));
}

#define PARENTHESISED(...) (__VA_ARGS__)
#define CALL(name, types, ...)                                                                                         \
    do {                                                                                                               \
        static any_function *function;                                                                                 \
        function = function ? function : driver_function(#name);                                                       \
        require(((int(*) PARENTHESISED types)function)(__VA_ARGS__), #name);                                           \
    } while (0)

struct context {
    void *stream, *kernel, *graph, *memory, *host;
    bool downward;
};

static struct context open_context(const char *gpu, size_t bytes) {
    struct context own = {0};
    void *context = NULL, *module = NULL;
    setenv("CUDA_VISIBLE_DEVICES", gpu, 1);
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    CALL(cuInit, (unsigned), 0);
    CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, 0);
    CALL(cuCtxSetCurrent, (void *), context);
    CALL(cuStreamCreate, (void **, unsigned), &own.stream, NON_BLOCKING);
    CALL(cuModuleLoadData, (void **, const void *), &module, add_one);
    CALL(cuModuleGetFunction, (void **, void *, const char *), &own.kernel, module, "add_one");
    CALL(cuMemAlloc_v2, (void **, size_t), &own.memory, bytes);
    return own;
}

static void launch(struct context *own) {
    CALL(cuLaunchKernel,
         (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **),
         own->kernel, SMALL_POINTS / THREADS, 1, 1, THREADS, 1, 1, 0, own->stream, (void *[]){(void *)&own->memory},
         NULL);
}

static bool finish(const struct context *own) {
    CALL(cuStreamSynchronize, (void *), own->stream);
    return true;
}

static bool run_one(void *own) {
    launch(own);
    return finish(own);
}

static bool run_burst(void *own) {
    for (int i = 0; i < BURST; i++)
        launch(own);
    return finish(own);
}

static bool run_graphs(void *context) {
    const struct context *own = context;
    for (int i = 0; i < BURST / GRAPH_NODES; i++)
        CALL(cuGraphLaunch, (void *, void *), own->graph, own->stream);
    return finish(own);
}

static void capture_graph(struct context *own) {
    void *captured = NULL;
    CALL(cuStreamBeginCapture_v2, (void *, int), own->stream, 0);
    for (int i = 0; i < GRAPH_NODES; i++)
        launch(own);
    CALL(cuStreamEndCapture, (void *, void **), own->stream, &captured);
    CALL(cuGraphInstantiateWithFlags, (void **, void *, unsigned long long), &own->graph, captured, 0);
}

static bool transfer(void *context) {
    const struct context *own = context;
    CALL(cuMemcpyAsync, (void *, void *, size_t, void *), own->downward ? own->host : own->memory,
         own->downward ? own->memory : own->host, TRANSFER_BYTES, own->stream);
    return finish(own);
}

/* ---- Roles ---- */

double own_context_first_result(const struct destination *destination, int variant) {
    (void)variant;
    struct context own = open_context(destination->device, SMALL_POINTS * sizeof(double));
    run_one(&own);
    return clock_seconds();
}

double own_context_small_jobs(const struct destination *destination, int variant) {
    struct context own = open_context(destination->device, SMALL_POINTS * sizeof(double));
    run_one(&own);
    report_ready_and_wait(0);
    if (variant == WAITING)
        return calls_a_second(run_one, &own);
    if (variant == AS_PROGRAM)
        capture_graph(&own);
    return BURST / median_seconds(variant == AS_PROGRAM ? run_graphs : run_burst, &own);
}

double own_context_transfer(const struct destination *destination, int variant) {
    static struct context own;
    own = open_context(destination->device, TRANSFER_BYTES);
    own.downward = variant & DOWNWARD;
    if (variant & ORDINARY)
        own.host = need(malloc(TRANSFER_BYTES));
    else
        CALL(cuMemHostAlloc, (void **, size_t, unsigned), &own.host, TRANSFER_BYTES, 0);
    memset(own.host, 1, TRANSFER_BYTES);
    report_ready_and_wait(0);
    return TRANSFER_BYTES / median_seconds(transfer, &own) / 1e9;
}

/* ---- Memory, from NVML, which needs no context ---- */

double gpu_mebibytes_in_use(const char *gpu) {
    static void *nvml;
    struct {
        unsigned version;
        unsigned long long total, reserved, free, used;
    } memory = {.version = sizeof memory | 2 << 24};
    void *device = NULL;
    if (gpu[0] && !nvml)
        nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    int (*start)(void) = (int (*)(void))function_in(nvml, "nvmlInit_v2");
    int (*find)(const char *, void **) = (int (*)(const char *, void **))function_in(nvml, "nvmlDeviceGetHandleByUUID");
    int (*read)(void *, void *) = (int (*)(void *, void *))function_in(nvml, "nvmlDeviceGetMemoryInfo_v2");
    if (!start || !find || !read || start() != 0 || find(gpu, &device) != 0 || read(device, &memory) != 0)
        return NAN;
    return (double)memory.used / (1 << 20);
}
