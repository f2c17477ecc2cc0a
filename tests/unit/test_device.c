/* Memory, copies, streams and timers. */
#include "numbers.h"

#include <inttypes.h>

static const size_t MEBIBYTE = (size_t)1 << 20;

static void *allocate(struct device *device, size_t bytes) {
    void *memory = NULL;
    require(device, device->calls->allocate(&device->call, bytes, &memory));
    return memory;
}

static void release(struct device *device, void *memory, size_t bytes) {
    device->calls->release(&device->call, memory, bytes);
}

static void device_describes_itself(void **state) {
    (void)state;
    assert_true(strlen(tested.backend->description) > 0);
    assert_true(tested.backend->memory_bytes >= 256 * MEBIBYTE);
    assert_true(tested.backend->piece_bytes >= MEBIBYTE);
}

static void copies_keep_every_byte(void **state) {
    (void)state;
    static const int64_t counts[] = {1, 3, 1025, 300007, 9000011};
    for (size_t size = 0; size < COUNT_OF(counts) - quick; size++) {
        const size_t bytes = bytes_of(GRIDD_I32, counts[size]);
        describe_case("copy of %zu bytes", bytes);
        void *data = random_array(GRIDD_I32, counts[size]), *result = host_array(GRIDD_I32, counts[size]);
        memcpy(result, data, bytes);
        struct guarded from = array_input(&tested, result, bytes, 4);
        memset(result, 0, bytes); /* an upload must be done with the host's memory when it returns */
        struct guarded to = array_output(&tested, NULL, bytes, 8);
        job_end(&tested, tested.calls->copy(job_begin(&tested, KERNELS_FASTEST), to.data, from.data, bytes), GRIDD_OK);
        array_finish(&to, result);
        array_finish(&from, NULL);
        compare_arrays(GRIDD_I32, result, data, counts[size], NULL, NULL);
        free(result);
        free(data);
    }
    assert_no_faults();
}

static void check_fill(gridd_dtype dtype, int64_t count, wide number, bool shifted) {
    describe_case("fill of %" PRId64 " %s%s", count, gridd_dtype_name(dtype), shifted ? ", shifted" : "");
    union element value = {.f64 = {1, 1}}; /* bytes beyond the element must not matter */
    set_element(dtype, &value, 0, number);
    void *expected = host_array(dtype, count), *result = host_array(dtype, count);
    for (int64_t position = 0; position < count; position++)
        set_element(dtype, expected, position, number);
    EACH_LEVEL(level) {
        struct guarded to = array_output(&tested, NULL, bytes_of(dtype, count), bytes_of(dtype, shifted));
        job_end(&tested, tested.calls->fill(job_begin(&tested, level), to.data, dtype, count, value), GRIDD_OK);
        array_finish(&to, result);
        compare_arrays(dtype, result, expected, count, NULL, NULL);
    }
    free(result);
    free(expected);
}

static void fill_sets_every_element(void **state) {
    (void)state;
    const wide numbers[] = {0, make_wide(-0.0, 0), make_wide(0, 2), make_wide(-123456, 7)};
    for (size_t type = 0; type < COUNT_OF(ALL_DTYPES); type++) {
        for (size_t number = 0; number < COUNT_OF(numbers); number++)
            check_fill(ALL_DTYPES[type], 1 + random_below(70), numbers[number], one_in(2));
        check_fill(ALL_DTYPES[type], quick ? 5003 : 300007, numbers[3], true);
    }
    assert_no_faults();
}

/* Blocks come and go, and each must keep its own number. */
static void blocks_in_use_do_not_overlap(void **state) {
    (void)state;
    struct {
        char *memory;
        size_t bytes;
    } blocks[100] = {0};
    const int rounds = quick ? 100 : 600, slots = COUNT_OF(blocks);
    describe_case("blocks of the pool");
    for (int round = 0; round < rounds + slots; round++) {
        const int32_t slot = round < rounds ? (int32_t)random_below(slots) : round - rounds;
        if (blocks[slot].memory) {
            int32_t ends[2];
            require(&tested, tested.calls->download(&tested.call, &ends[0], blocks[slot].memory, 4));
            require(&tested,
                    tested.calls->download(&tested.call, &ends[1], blocks[slot].memory + blocks[slot].bytes - 4, 4));
            assert_int_equal(ends[0], slot);
            assert_int_equal(ends[1], slot);
            release(&tested, blocks[slot].memory, blocks[slot].bytes);
            blocks[slot].memory = NULL;
        } else if (round < rounds) {
            const int64_t count = 1 + random_below(INT64_C(1) << (one_in(2) ? 17 : random_below(21)));
            blocks[slot].bytes = bytes_of(GRIDD_I32, count);
            blocks[slot].memory = allocate(&tested, blocks[slot].bytes);
            assert_int_equal((uintptr_t)blocks[slot].memory % 64, 0);
            require(&tested,
                    tested.calls->fill(&tested.call, blocks[slot].memory, GRIDD_I32, count, (union element){slot}));
        }
        if (round == rounds / 2)
            tested.calls->trim(tested.backend);
    }
}

static void too_much_memory_is_refused_and_the_device_goes_on(void **state) {
    (void)state;
    if (on_gpu && quick) /* compute-sanitizer counts the refusal as an error */
        skip();
    void *memory = NULL;
    struct kernel_call *call = job_begin(&tested, KERNELS_FASTEST);
    assert_int_equal(tested.calls->allocate(call, 2 * tested.backend->memory_bytes, &memory), GRIDD_ENOMEM);
    assert_int_equal(tested.error.status, GRIDD_ENOMEM);
    assert_true(strlen(tested.error.message) > 0);
    check_fill(GRIDD_F64, 100, 1, false);
    assert_no_faults();
}

static void cpu_pool_reuses_blocks_and_keeps_to_its_capacity(void **state) {
    (void)state;
    struct device small;
    struct backend *backend = NULL;
    require(&cpu, cpu_backend_open(64 * MEBIBYTE, 1, &backend, &cpu.error));
    device_open(&small, backend);

    void *first = allocate(&small, 4 * MEBIBYTE), *refused = NULL;
    release(&small, first, 4 * MEBIBYTE);
    assert_ptr_equal(allocate(&small, 4 * MEBIBYTE - 8), first);
    assert_int_equal(small.calls->allocate(&small.call, 61 * MEBIBYTE, &refused), GRIDD_ENOMEM);
    assert_int_equal(small.calls->allocate(&small.call, SIZE_MAX, &refused), GRIDD_ENOMEM);
    release(&small, first, 4 * MEBIBYTE - 8);
    release(&small, allocate(&small, 64 * MEBIBYTE), 64 * MEBIBYTE);
    device_close(&small);
}

static void timer_gives_a_duration(void **state) {
    (void)state;
    double seconds = NAN;
    require(&tested, tested.calls->start_timer(&tested.call));
    check_fill(GRIDD_F64, 100000, 1, false);
    require(&tested, tested.calls->stop_timer(&tested.call, &seconds));
    assert_true(isfinite(seconds) && seconds > 0);
    assert_no_faults();
}

static void another_stream_sees_finished_work(void **state) {
    (void)state;
    struct kernel_call other = tested.call;
    require(&tested, tested.calls->open_stream(tested.backend, &other.stream, &tested.error));
    int64_t *memory = allocate(&tested, MEBIBYTE), last = 0;
    const int64_t count = (int64_t)(MEBIBYTE / sizeof last);
    require(&tested, tested.calls->fill(&tested.call, memory, GRIDD_I64, count, (union element){.i64 = 42}));
    require(&tested, tested.calls->finish(&tested.call));
    require(&tested, tested.calls->download(&other, &last, memory + count - 1, sizeof last));
    tested.calls->release(&other, memory, MEBIBYTE);
    tested.calls->close_stream(other.stream);
    assert_int_equal(last, 42);
}

int test_device(void) {
    const struct CMUnitTest tests[] = {
        SEEDED_TEST(device_describes_itself),
        SEEDED_TEST(copies_keep_every_byte),
        SEEDED_TEST(fill_sets_every_element),
        SEEDED_TEST(blocks_in_use_do_not_overlap),
        SEEDED_TEST(too_much_memory_is_refused_and_the_device_goes_on),
        SEEDED_TEST(cpu_pool_reuses_blocks_and_keeps_to_its_capacity),
        SEEDED_TEST(timer_gives_a_duration),
        SEEDED_TEST(another_stream_sees_finished_work),
    };
    return cmocka_run_group_tests_name("device", tests, NULL, NULL);
}
