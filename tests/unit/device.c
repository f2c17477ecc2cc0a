/* Devices, jobs and guarded arrays. */
#include "harness.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, bytes) ((void)0)
#endif

enum { GUARD_BYTES = 512, LARGEST_SHIFT = 16 };

/* Both hold in single and in double precision. Around outputs NaN would not do: adding to it leaves no trace. */
static const uint32_t NOT_A_NUMBER = 0x7FF9A5C3, FINITE = 0x3F9A5C3B;

struct device tested, cpu;

static size_t block_bytes(const struct guarded *array) {
    return array->before + array->bytes + GUARD_BYTES;
}

static void fill_words(struct device *device, void *memory, size_t bytes, uint32_t word) {
    const union element value = {.i32 = (int32_t)word};
    require(device, device->calls->fill(&device->call, memory, GRIDD_I32, (int64_t)(bytes / 4), value));
}

static struct guarded array_new(struct device *device, const void *host, size_t bytes, size_t shift, uint32_t guard) {
    struct guarded array = {.device = device, .bytes = bytes, .before = GUARD_BYTES + shift, .guard = guard};
    void *block = NULL;
    require(device, device->calls->allocate(&device->call, block_bytes(&array), &block));
    array.block = block;
    array.data = array.block + array.before;
    fill_words(device, array.block, array.before, guard);
    fill_words(device, array.data + bytes, GUARD_BYTES, guard);
    if (host)
        require(device, device->calls->upload(&device->call, array.data, host, bytes));
    else
        fill_words(device, array.data, bytes, NOT_A_NUMBER);
    if (!on_gpu) {
        ASAN_POISON_MEMORY_REGION(array.block, array.before);
        ASAN_POISON_MEMORY_REGION(array.data + bytes, GUARD_BYTES);
    }
    return array;
}

struct guarded array_input(struct device *device, const void *host, size_t bytes, size_t shift) {
    return host ? array_new(device, host, bytes, shift, NOT_A_NUMBER) : (struct guarded){0};
}

struct guarded array_output(struct device *device, const void *host, size_t bytes, size_t shift) {
    return array_new(device, host, bytes, shift, FINITE);
}

static void check_guard(const struct guarded *array, const char *guard, size_t bytes) {
    uint32_t words[(GUARD_BYTES + LARGEST_SHIFT) / 4];
    require(array->device, array->device->calls->download(&array->device->call, words, guard, bytes));
    for (size_t word = 0; word < bytes / 4; word++) {
        if (words[word] != array->guard) {
            report_fault("byte %td of an array of %zu was written", guard + 4 * word - array->data, array->bytes);
            return;
        }
    }
}

void array_finish(struct guarded *array, void *host) {
    struct device *device = array->device;
    if (!device)
        return;
    if (!on_gpu)
        ASAN_UNPOISON_MEMORY_REGION(array->block, block_bytes(array));
    if (host)
        require(device, device->calls->download(&device->call, host, array->data, array->bytes));
    check_guard(array, array->block, array->before);
    check_guard(array, array->data + array->bytes, GUARD_BYTES);
    device->calls->release(&device->call, array->block, block_bytes(array));
}

static void *take_scratch(struct kernel_call *call, size_t bytes) {
    struct device *device = (struct device *)call;
    if (device->refuses_scratch || device->scratch_count == COUNT_OF(device->scratch)) {
        FAIL(call->error, GRIDD_ENOMEM, "the test refuses %zu bytes of scratch", bytes);
        return NULL;
    }
    const struct guarded array = array_output(device, NULL, (bytes / 4 + 1) * 4, 0);
    device->scratch[device->scratch_count++] = array;
    return array.data;
}

static size_t scratch_left(const struct kernel_call *call) {
    return ((const struct device *)call)->is_short_of_scratch ? 0 : SIZE_MAX;
}

void device_open(struct device *device, struct backend *backend) {
    *device = (struct device){.backend = backend, .calls = backend->calls};
    device->call = (struct kernel_call){.error = &device->error, .scratch = take_scratch, .scratch_left = scratch_left};
    require(device, device->calls->open_stream(backend, &device->call.stream, &device->error));
}

void device_close(struct device *device) {
    device->calls->close_stream(device->call.stream);
    device->calls->close(device->backend);
}

void require(const struct device *device, gridd_status status) {
    if (status == GRIDD_OK)
        return;
    report_fault("status %d: %s", (int)status, device->error.message);
    if (status == GRIDD_ELOST)
        exit(EXIT_FAILURE); /* every later case would fail too */
    assert_no_faults();
}

struct kernel_call *job_begin(struct device *device, enum kernel_level level) {
    device->call.level = level;
    device->call.method = NULL;
    device->error.message[0] = '\0';
    return &device->call;
}

void job_end(struct device *device, gridd_status status, gridd_status expected) {
    if (status != expected)
        report_fault("status %d, not %d: %s", (int)status, (int)expected, device->error.message);
    require(device, device->calls->finish(&device->call));
    if (device == &tested && device->call.method)
        note_method(device->call.method);
    while (device->scratch_count > 0)
        array_finish(&device->scratch[--device->scratch_count], NULL);
}
