#include "arrays.h"
#include "ops/words.h"

#include <stdlib.h>

gridd_status memory_take(struct device *device, struct kernel_call *call, size_t bytes, void **memory) {
    *memory = NULL;
    if (bytes == 0)
        return GRIDD_OK;
    const size_t total = device->backend->memory_bytes;
    size_t used = device->bytes_in_use;
    do {
        if (bytes > total - used)
            return FAIL(call->error, GRIDD_ENOMEM,
                        "an array of %s is too large for %s, where %s of %s is free; free arrays or split the job",
                        size_words(bytes).text, device->name, size_words(total - used).text, size_words(total).text);
    } while (!atomic_compare_exchange_weak(&device->bytes_in_use, &used, used + bytes));

    const gridd_status status = device->backend->calls->allocate(call, bytes, memory);
    if (status == GRIDD_OK)
        return GRIDD_OK;
    device->bytes_in_use -= bytes;
    if (status != GRIDD_ENOMEM)
        return status;
    const struct error cause = *call->error;
    return FAIL(call->error, GRIDD_ENOMEM,
                "an array of %s is too large for what is free on %s (%.120s); free arrays or split the job",
                size_words(bytes).text, device->name, cause.message);
}

void memory_return(struct device *device, struct kernel_call *call, void *memory, size_t bytes) {
    if (!memory)
        return;
    device->backend->calls->release(call, memory, bytes);
    device->bytes_in_use -= bytes;
}

static bool make_room(struct arrays *arrays) {
    if (arrays->count < arrays->capacity)
        return true;
    const size_t capacity = arrays->capacity ? 2 * arrays->capacity : 16;
    struct array_entry *entries = realloc(arrays->entries, capacity * sizeof *entries);
    if (!entries)
        return false;
    arrays->entries = entries;
    arrays->capacity = capacity;
    return true;
}

gridd_status arrays_create(struct arrays *arrays, struct kernel_call *call, uint64_t handle, gridd_dtype dtype,
                           const gridd_shape *shape, struct array **array) {
    const int64_t bytes = gridd_array_bytes(dtype, shape);
    if (handle <= arrays->last_handle)
        return FAIL(call->error, GRIDD_ESTALE, "a new array's handle must be above all earlier ones of its session");
    if (bytes < 0)
        return FAIL(call->error, GRIDD_ETOOLARGE, "an array of shape %s is too large: its size overflows 64 bits",
                    shape_words(shape).text);
    struct array *made = make_room(arrays) ? malloc(sizeof *made) : NULL;
    if (!made)
        return FAIL(call->error, GRIDD_ENOMEM, "the daemon is out of host memory");
    *made = (struct array){.dtype = dtype, .shape = *shape, .bytes = (size_t)bytes};
    const gridd_status status = memory_take(arrays->device, call, made->bytes, &made->data);
    if (status != GRIDD_OK) {
        free(made);
        return status;
    }
    arrays->entries[arrays->count++] = (struct array_entry){handle, made};
    arrays->last_handle = handle;
    arrays->device->arrays++;
    *array = made;
    return GRIDD_OK;
}

static int compare_handles(const void *handle, const void *entry) {
    const uint64_t a = *(const uint64_t *)handle, b = ((const struct array_entry *)entry)->handle;
    return (a > b) - (a < b);
}

static struct array_entry *live_entry(const struct arrays *arrays, uint64_t handle) {
    struct array_entry *entry =
        arrays->count ? bsearch(&handle, arrays->entries, arrays->count, sizeof *entry, compare_handles) : NULL;
    return entry && entry->array ? entry : NULL;
}

gridd_status arrays_find(const struct arrays *arrays, uint64_t handle, const char *name, struct array **array,
                         struct error *error) {
    const struct array_entry *entry = live_entry(arrays, handle);
    if (!entry)
        return FAIL(error, GRIDD_ESTALE,
                    "the handle of %.100s is stale or foreign: the array was freed, the call that was to make it "
                    "failed or was skipped, or it belongs to another connection",
                    name);
    *array = entry->array;
    return GRIDD_OK;
}

gridd_status arrays_find_readable(const struct arrays *arrays, uint64_t handle, const char *name, struct array **array,
                                  struct error *error) {
    TRY(arrays_find(arrays, handle, name, array, error));
    if ((*array)->spoiled)
        return FAIL(error, GRIDD_ESTALE, "%.100s cannot be read: a job stopped while writing it; overwrite it whole",
                    name);
    return GRIDD_OK;
}

static void free_entry(struct arrays *arrays, struct kernel_call *call, struct array_entry *entry) {
    memory_return(arrays->device, call, entry->array->data, entry->array->bytes);
    free(entry->array);
    entry->array = NULL;
    arrays->freed++;
    arrays->device->arrays--;
}

void arrays_free(struct arrays *arrays, struct kernel_call *call, uint64_t handle) {
    struct array_entry *entry = live_entry(arrays, handle);
    if (entry)
        free_entry(arrays, call, entry);
    if (2 * arrays->freed <= arrays->count)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < arrays->count; i++)
        if (arrays->entries[i].array)
            arrays->entries[kept++] = arrays->entries[i];
    arrays->count = kept;
    arrays->freed = 0;
}

void arrays_free_all(struct arrays *arrays, struct kernel_call *call) {
    for (size_t i = 0; i < arrays->count; i++)
        if (arrays->entries[i].array)
            free_entry(arrays, call, &arrays->entries[i]);
    free(arrays->entries);
    *arrays = (struct arrays){.device = arrays->device};
}
