/* Several devices, copies between them, and a GPU's arrays mapped into the client. */
#include "fixture.h"

#include <dlfcn.h>
#include <stdlib.h>

static void sessions_spread_over_two_cpu_devices(void **state) {
    (void)state;
    struct daemon own;
    daemon_prepare(&own);
    daemon_start(&own, WORDS("--devices", "cpu:0,CPU:1"));
    gridd *busy = gridd_connect_device(own.ipc_url, "cpu:1"), *first = connect_to_cpu(own.ipc_url);
    assert_string_equal(gridd_device(busy), "cpu:1");
    assert_string_equal(gridd_device(first), "cpu:0");

    const gridd_array rounds = put_grid(busy, 0);
    gridd_repeat(busy, record_add_into(busy, rounds, gridd_copy_from(busy, first, put_grid(first, 1))), INT64_MAX);
    assert_eventually(counts_of(first).jobs_done > 0);
    pause_microseconds(100000); /* until the other device's worker has stopped lingering */
    gridd *second = connect_to_cpu(own.ipc_url), *third = connect_to_cpu(own.ipc_url);
    assert_string_equal(gridd_device(second), "cpu:0");
    assert_string_equal(gridd_device(third), "cpu:0");

    gridd *absent = gridd_connect_device(own.ipc_url, "cpu:2");
    assert_fails(absent, gridd_connection_status(absent), GRIDD_ENODEVICE, "cpu:0, cpu:1");
    gridd *all[] = {busy, first, second, third, absent};
    for (size_t i = 0; i < COUNT(all); i++)
        gridd_close(all[i]);
    assert_gridd_exits(&own, WORDS("--devices", "cpu,cpu:0"), 2, "--devices");
    stop_own_daemon(&own);
}

/* On a GPU this goes from it to the CPU, back, and from it to itself. */
static void a_copy_is_whole_and_independent(void **state) {
    gridd *g = *state, *cpu = connect_to_cpu(server.ipc_url), *peer = gridd_connect(server.tcp_url);
    enum { POINTS = 5 << 20 };
    const size_t bytes = POINTS * sizeof(int32_t);
    unsigned char *sent = random_bytes(bytes, 3), *found = malloc(bytes);
    const gridd_array original = gridd_put(g, sent, GRIDD_I32, GRIDD_SHAPE(5, POINTS / 5));
    const gridd_array on_cpu = gridd_copy_from(cpu, g, original), back = gridd_copy_from(g, cpu, on_cpu);
    const gridd_array last = gridd_copy_from(peer, g, back);
    gridd_write(g, back, 0, "gone", 4);
    assert_wait_ok(g);
    gridd_close(cpu);
    gridd_dtype dtype;
    gridd_shape shape;
    assert_ok(peer, gridd_describe(peer, last, &dtype, &shape));
    assert_true(dtype == GRIDD_I32 && shape.rank == 2 && shape.extent[0] == 5);
    assert_ok(peer, gridd_get(peer, last, found, bytes));
    assert_true(memcmp(sent, found, bytes) == 0);
    assert_ok(peer, gridd_get(peer, gridd_copy_from(peer, g, gridd_zeros(g, GRIDD_C64, GRIDD_SHAPE(0))), NULL, 0));
    gridd_close(peer);
    free(found);
    free(sent);
}

static void a_copy_that_fails_sticks_to_its_destination(void **state) {
    gridd *g = *state, *source = connect_to_cpu(server.ipc_url);
    gridd_copy_from(g, source, submit_bad_radius(source, put_grid(source, 1)));
    assert_wait_fails(g, GRIDD_EINVAL, "the source of a copy failed: job 1 (laplace): radius");
    gridd_copy_from(g, source, put_grid(g, 1));
    assert_wait_fails(g, GRIDD_ESTALE, "stale or foreign");
    gridd_close(source);

    struct daemon own;
    daemon_prepare(&own);
    daemon_start(&own, WORDS("--devices", "cpu"));
    source = connect_to_cpu(own.ipc_url);
    const gridd_array far = put_grid(source, 1);
    gridd_copy_from(g, source, far);
    assert_wait_fails(g, GRIDD_ESTALE, "not on this daemon");
    daemon_kill(&own);
    gridd_copy_from(g, source, far);
    assert_wait_fails(g, GRIDD_ESTALE, "lost the daemon");
    gridd_close(source);
    daemon_remove_folder(&own);
}

/* ---- Exporting ---- */

static void only_a_local_gpus_arrays_are_exported(void **state) {
    gridd *remote = *state, *cpu = connect_to_cpu(server.ipc_url);
    gridd_cuda_memory memory;
    assert_fails(remote, gridd_export(remote, put_grid(remote, 1), &memory), GRIDD_EINVAL, "ipc://");
    assert_fails(cpu, gridd_export(cpu, put_grid(cpu, 1), &memory), GRIDD_EINVAL, "only a GPU's");
    assert_fails(cpu, gridd_export(cpu, GRIDD_NO_ARRAY, &memory), GRIDD_ESTALE, "stale");
    gridd_close(cpu);
}

/* The few calls of NVIDIA's driver that a client needs, so that the test builds without CUDA. */
struct ipc_handle {
    char bytes[64];
};

static struct {
    int (*start)(unsigned flags);
    int (*count)(int *devices);
    int (*uuid)(char *uuid, int device);
    int (*retain)(void **context, int device);
    int (*enter)(void *context);
    int (*open)(char **memory, struct ipc_handle handle, unsigned flags);
    int (*close)(char *memory);
    int (*copy)(void *to, const void *from, size_t bytes);
    int (*synchronise)(void);
} cuda;

static void bind_function(void *function, const char *name) {
    void *symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    assert_non_null(symbol);
    memcpy(function, (const void *)&symbol, sizeof symbol);
}

static char *map(const gridd_cuda_memory *memory) {
    bind_function((void *)&cuda.start, "cuInit");
    bind_function((void *)&cuda.count, "cuDeviceGetCount");
    bind_function((void *)&cuda.uuid, "cuDeviceGetUuid_v2");
    bind_function((void *)&cuda.retain, "cuDevicePrimaryCtxRetain");
    bind_function((void *)&cuda.enter, "cuCtxSetCurrent");
    bind_function((void *)&cuda.open, "cuIpcOpenMemHandle_v2");
    bind_function((void *)&cuda.close, "cuIpcCloseMemHandle");
    bind_function((void *)&cuda.copy, "cuMemcpy");
    bind_function((void *)&cuda.synchronise, "cuCtxSynchronize");
    int count = 0, device = 0;
    char uuid[16], *mapped = NULL;
    void *context = NULL;
    struct ipc_handle handle;
    assert_true(cuda.start(0) == 0 && cuda.count(&count) == 0);
    while (device < count && (cuda.uuid(uuid, device) != 0 || memcmp(uuid, memory->device_uuid, sizeof uuid) != 0))
        device++;
    assert_true(device < count && cuda.retain(&context, device) == 0 && cuda.enter(context) == 0);
    memcpy(&handle, memory->ipc_handle, sizeof handle);
    assert_int_equal(cuda.open(&mapped, handle, 1), 0);
    return mapped;
}

static void store(char *mapped, const void *data, size_t bytes) {
    assert_true(cuda.copy(mapped, data, bytes) == 0 && cuda.synchronise() == 0);
}

static void an_exported_array_is_the_same_memory_on_both_sides(void **state) {
    gridd *g = *state;
    if (!is_on_gpu(g))
        skip();
    static double page[(2 << 20) / sizeof(double)];
    const gridd_array x = put_grid(g, 1, 2), y = put_grid(g, 0, 0);
    const gridd_program program = record_add_into(g, y, x);
    gridd_repeat(g, program, 5000); /* its graph has the address from before the export */
    gridd_cuda_memory memory, again;
    assert_ok(g, gridd_export(g, y, &memory));
    assert_ok(g, gridd_export(g, y, &again));
    assert_memory_equal(&memory, &again, sizeof memory);
    char *mapped = map(&memory);
    assert_int_equal(cuda.copy(page, mapped, sizeof page), 0);
    assert_true(page[0] == 5000 && page[1] == 10000);
    for (size_t i = 2; i < COUNT(page); i++) /* no neighbour shows */
        assert_true(page[i] == 0);

    store(mapped, (double[]){0.5, 0.25}, 2 * sizeof(double));
    gridd_repeat(g, program, 5000);
    assert_wait_ok(g);
    assert_int_equal(cuda.copy(page, mapped, 2 * sizeof(double)), 0);
    assert_true(page[0] == 5000.5 && page[1] == 10000.25);
    assert_values(g, y, 5000.5, 10000.25);
    assert_int_equal(cuda.close(mapped), 0);
}

static void a_mapping_kept_past_the_free_reaches_no_later_array(void **state) {
    gridd *g = *state;
    if (!is_on_gpu(g))
        skip();
    gridd_cuda_memory memory;
    const gridd_array freed = put_grid(g, 1);
    assert_ok(g, gridd_export(g, freed, &memory));
    char *mapped = map(&memory);
    gridd_free(g, freed);
    gridd_array later[8];
    for (size_t i = 0; i < COUNT(later); i++)
        assert_ok(g, gridd_export(g, later[i] = put_grid(g, 7), &memory));
    store(mapped, &(double){-1}, sizeof(double));
    for (size_t i = 0; i < COUNT(later); i++)
        assert_values(g, later[i], 7);
    assert_int_equal(cuda.close(mapped), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sessions_spread_over_two_cpu_devices),
        over_ipc(a_copy_is_whole_and_independent),
        over_ipc(a_copy_that_fails_sticks_to_its_destination),
        over_tcp(only_a_local_gpus_arrays_are_exported),
        over_ipc(an_exported_array_is_the_same_memory_on_both_sides),
        over_ipc(a_mapping_kept_past_the_free_reaches_no_later_array),
    };
    return run_with_server(tests);
}
