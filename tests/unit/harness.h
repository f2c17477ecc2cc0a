/* What the kernel tests share: devices, guarded arrays, and reports that let a test go on to its next case. */
#ifndef UNIT_HARNESS_H
#define UNIT_HARNESS_H

#include "kernels.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define EACH_LEVEL(level) for (enum kernel_level level = KERNELS_FASTEST; (level) <= KERNELS_PLAIN; (level)++)

/* The topics. Each gives its number of failed tests. */
int test_device(void);
int test_stencil(void);
int test_scatter(void);
int test_gather(void);
int test_multigrid(void);
int test_bands(void);
int test_arrays(void);
int test_points(void);
int test_exact(void);
int test_waves(void);

/* ---- Devices ---- */

/* Device memory between two guards. */
struct guarded {
    struct device *device;
    char *block, *data;
    size_t bytes, before;
    uint32_t guard;
};

struct device {
    struct kernel_call call; /* first, so that its scratch function can find the device */
    struct backend *backend;
    const struct backend_calls *calls;
    struct error error;
    bool refuses_scratch, is_short_of_scratch; /* the latter only says so */
    struct guarded scratch[32];
    size_t scratch_count;
};

extern struct device tested;
extern struct device cpu; /* stands in for the reference on large cases */
extern bool on_gpu, quick;

void device_open(struct device *device, struct backend *backend);
void device_close(struct device *device);
/* Stops the test, with the back end's words, unless `status` is GRIDD_OK. */
void require(const struct device *device, gridd_status status);

struct kernel_call *job_begin(struct device *device, enum kernel_level level);
/* Waits, compares the statuses, notes the method, and checks and frees the scratch. */
void job_end(struct device *device, gridd_status status, gridd_status expected);

/* The data lie `shift` bytes past an aligned address. An input is surrounded by NaN, and is NULL if `host` is. */
struct guarded array_input(struct device *device, const void *host, size_t bytes, size_t shift);
/* Starts as a copy of `host`, or as NaN if that is NULL. */
struct guarded array_output(struct device *device, const void *host, size_t bytes, size_t shift);
/* Checks the guards and frees the array, after copying it to `host` unless that is NULL. */
void array_finish(struct guarded *array, void *host);

/* ---- Reports ---- */

/* Names the case that later reports are about. */
void describe_case(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Prints a fault. The test goes on, and fails at assert_no_faults(). */
void report_fault(const char *format, ...) __attribute__((format(printf, 1, 2)));
void assert_no_faults(void);

void note_method(const char *method);
/* Of the jobs on the tested device since the last call. `methods` ends with NULL. */
void assert_methods_reached(const char *const methods[]);

/* True for nine calls in ten under --quick, and never otherwise. */
bool thinned_out(void);

#endif
