/* A failure on its way to a client: a status, and words that name the cause and the way out. */
#ifndef KERNELS_ERROR_H
#define KERNELS_ERROR_H

#include <gridd/types.h>

#include <stdio.h>

struct error {
    gridd_status status;
    char message[512];
};

/* Records a failure and gives its status: `return FAIL(error, GRIDD_EINVAL, "radius is %d", radius);` */
#define FAIL(error, code, ...)                                                                                         \
    ((void)snprintf((error)->message, sizeof(error)->message, __VA_ARGS__), (error)->status = (code))

#define FAIL_FOR_HOST_MEMORY(error) FAIL(error, GRIDD_ENOMEM, "the daemon is out of host memory")

/* Passes a failure up. Only where the caller holds nothing that needs releasing. */
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        const gridd_status tried = (call);                                                                             \
        if (tried != GRIDD_OK)                                                                                         \
            return tried;                                                                                              \
    } while (0)

#endif
