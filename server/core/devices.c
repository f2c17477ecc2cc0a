#include "devices.h"
#include "log.h"
#include "ops/words.h"

#include <ctype.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum { CPU = -1, MAX_GPUS = MAX_DEVICES - 1 };

/* Gives how many devices `list` names, or 0 if it is malformed. */
static int parse_list(const char *list, int ordinals[MAX_DEVICES]) {
    for (int count = 0;; list++) {
        long ordinal = CPU;
        if (strncasecmp(list, "cpu", 3) == 0) {
            list += 3;
        } else if (strncasecmp(list, "cuda:", 5) == 0 && isdigit((unsigned char)list[5])) {
            char *end = NULL;
            ordinal = strtol(list + 5, &end, 10);
            list = end;
        } else {
            return 0;
        }
        for (int i = 0; i < count; i++)
            if (ordinals[i] == ordinal)
                return 0;
        if (count == MAX_DEVICES || ordinal > INT_MAX)
            return 0;
        ordinals[count++] = (int)ordinal;
        if (*list != ',')
            return *list ? 0 : count;
    }
}

bool devices_list_valid(const char *list) {
    int ordinals[MAX_DEVICES];
    return strcasecmp(list, "auto") == 0 || parse_list(list, ordinals) > 0;
}

/* The module stays loaded: CUDA's own threads outlive its devices. */
static gridd_status load_cuda(const struct cuda_module **cuda, int *gpus, struct error *error) {
    char program[PATH_MAX], path[2 * PATH_MAX];
    size_t length = sizeof program;
    if (uv_exepath(program, &length) != 0)
        return FAIL(error, GRIDD_ENODEVICE, "gridd cannot find its own file, so neither its CUDA module");
    (void)snprintf(path, sizeof path, "%.*s/" CUDA_MODULE_FROM_PROGRAM, (int)(strrchr(program, '/') - program),
                   program);
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!module || !(*cuda = dlsym(module, CUDA_MODULE_SYMBOL)))
        return FAIL(error, GRIDD_ENODEVICE, "no CUDA module; was gridd built without nvcc? (%s)", dlerror());
    if (strcmp((*cuda)->version, GRIDD_VERSION) != 0)
        return FAIL(error, GRIDD_ENODEVICE, "the CUDA module is of version %s, not " GRIDD_VERSION "; reinstall gridd",
                    (*cuda)->version);
    return (*cuda)->count_devices(gpus, error);
}

/* Linux promises memory that it does not have and later kills the process, so the daemon keeps its own bound. */
static size_t host_memory_for_arrays(void) {
    const uint64_t total = uv_get_total_memory(), allowed = uv_get_constrained_memory();
    return (allowed > 0 && allowed < total ? allowed : total) / 10 * 8;
}

static gridd_status add_device(struct devices *devices, const struct cuda_module *cuda, int ordinal,
                               enum kernel_level level, struct error *error) {
    struct device *device = &devices->at[devices->count];
    device->is_gpu = ordinal != CPU;
    device->level = level;
    if (device->is_gpu) {
        (void)snprintf(device->name, sizeof device->name, "cuda:%d", ordinal);
        TRY(cuda->open(ordinal, &device->backend, error));
    } else {
        (void)snprintf(device->name, sizeof device->name, "cpu");
        TRY(cpu_backend_open(host_memory_for_arrays(), &device->backend, error));
    }
    devices->count++;
    LOG("device %s: %s, %s", device->name, device->backend->description,
        size_words(device->backend->memory_bytes).text);
    return GRIDD_OK;
}

static gridd_status open_all(struct devices *devices, enum kernel_level level, struct error *error) {
    const struct cuda_module *cuda = NULL;
    int gpus = 0;
    if (load_cuda(&cuda, &gpus, error) != GRIDD_OK)
        gpus = 0;
    for (int ordinal = 0; ordinal < gpus && ordinal < MAX_GPUS; ordinal++)
        if (add_device(devices, cuda, ordinal, level, error) != GRIDD_OK)
            LOG("cannot use cuda:%d: %s", ordinal, error->message);
    if (devices->count == 0) {
        memcpy(devices->gpu_absent, error->message, sizeof devices->gpu_absent);
        LOG("no GPU, so jobs run on the CPU: %s", devices->gpu_absent);
    }
    return add_device(devices, NULL, CPU, level, error);
}

gridd_status devices_open(struct devices *devices, const char *list, enum kernel_level level, struct error *error) {
    int ordinals[MAX_DEVICES], gpus = 0;
    const int count = parse_list(list, ordinals);
    if (count == 0)
        return open_all(devices, level, error);
    const struct cuda_module *cuda = NULL;
    for (int i = 0; i < count; i++) {
        if (ordinals[i] != CPU && !cuda)
            TRY(load_cuda(&cuda, &gpus, error));
        if (ordinals[i] >= gpus)
            return FAIL(error, GRIDD_ENODEVICE, "there is no cuda:%d; the last GPU is cuda:%d", ordinals[i], gpus - 1);
        TRY(add_device(devices, cuda, ordinals[i], level, error));
    }
    if (!cuda)
        (void)snprintf(devices->gpu_absent, sizeof devices->gpu_absent, "the daemon was started with --devices cpu");
    return GRIDD_OK;
}

void devices_close(struct devices *devices) {
    while (devices->count > 0) {
        struct backend *backend = devices->at[--devices->count].backend;
        backend->calls->close(backend);
    }
}

gridd_status devices_pick(struct devices *devices, const char *name, struct device **device, struct error *error) {
    const bool any_gpu = strcasecmp(name, "cuda") == 0 || (!name[0] && !devices->gpu_absent[0]);
    struct words names = {0};
    *device = NULL;
    for (struct device *next = devices->at; next < devices->at + devices->count; next++) {
        words_add(&names, next->name);
        const bool suits = any_gpu ? next->is_gpu : !name[0] || strcasecmp(name, next->name) == 0;
        if (suits && (!*device || (*device)->lost || (!next->lost && next->sessions < (*device)->sessions)))
            *device = next;
    }
    if (!*device)
        return FAIL(error, GRIDD_ENODEVICE, "the daemon has no device '%.40s'; it has: %s%s%.280s", name, names.text,
                    devices->gpu_absent[0] ? ". No GPU: " : "", devices->gpu_absent);
    if ((*device)->lost)
        return FAIL(error, GRIDD_EDEVICE, "the device %s has failed; restart the daemon", (*device)->name);
    return GRIDD_OK;
}
