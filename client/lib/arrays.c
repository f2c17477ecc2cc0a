/* Making, describing, sharing and freeing resident arrays. */
#include "internal.h"

static gridd_status check_layout(gridd_dtype dtype, const gridd_shape *shape, struct failure *fault) {
    if (gridd_dtype_bytes(dtype) == 0)
        return SET_FAILURE(fault, GRIDD_EINVAL, "a new array's dtype is %d, which is no gridd_dtype", (int)dtype);
    if (shape->rank < 0 || shape->rank > GRIDD_MAX_RANK)
        return SET_FAILURE(fault, GRIDD_EINVAL, "a new array's shape has %d axes; the limit is %d", shape->rank,
                           GRIDD_MAX_RANK);
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->extent[axis] < 0)
            return SET_FAILURE(fault, GRIDD_EINVAL, "a new array's shape has the negative extent %lld on axis %d",
                               (long long)shape->extent[axis], axis);
    if (gridd_array_bytes(dtype, shape) < 0)
        return SET_FAILURE(fault, GRIDD_ETOOLARGE, "a new array is too large: its size overflows 64 bits");
    return GRIDD_OK;
}

static gridd_status create(gridd *g, struct caller *caller, gridd_dtype dtype, gridd_shape shape, gridd_array *array) {
    struct wire_command command = {.code = WIRE_CREATE, .dtype = dtype, .shape = shape};
    struct failure fault;
    if (check_layout(dtype, &shape, &fault) != GRIDD_OK)
        return gridd__refuse(g, caller, &fault);
    const gridd_status status = gridd__send_new(g, caller, &command);
    array->handle = command.handle;
    return status;
}

gridd_array gridd_zeros(gridd *g, gridd_dtype dtype, gridd_shape shape) {
    gridd_array array = UNUSABLE_ARRAY;
    struct caller *caller = gridd__enter(g);
    if (caller)
        gridd__leave(g, create(g, caller, dtype, shape, &array));
    return array;
}

gridd_array gridd_put(gridd *g, const void *data, gridd_dtype dtype, gridd_shape shape) {
    gridd_array array = UNUSABLE_ARRAY;
    struct caller *caller = gridd__enter(g);
    if (!caller)
        return array;
    const int64_t bytes = gridd_array_bytes(dtype, &shape);
    if (!data && bytes > 0)
        gridd__fill(g, caller, array, NULL, (size_t)bytes); /* which refuses, before any array is made */
    else if (create(g, caller, dtype, shape, &array) == GRIDD_OK)
        gridd__fill(g, caller, array, data, (size_t)bytes);
    gridd__leave(g, GRIDD_OK);
    return array;
}

static gridd_array send_view(gridd *g, struct wire_command command) {
    struct caller *caller = gridd__enter(g);
    if (!caller)
        return UNUSABLE_ARRAY;
    struct failure fault;
    command.handle = UNUSABLE_ARRAY.handle;
    if (check_layout(GRIDD_I32, &command.shape, &fault) == GRIDD_OK)
        gridd__leave(g, gridd__send_new(g, caller, &command));
    else
        gridd__leave(g, gridd__refuse(g, caller, &fault));
    return (gridd_array){command.handle};
}

gridd_array gridd_view(gridd *g, gridd_array array, int64_t first, int64_t count) {
    return send_view(g,
                     (struct wire_command){.code = WIRE_VIEW, .number = array.handle, .first = first, .count = count});
}

gridd_array gridd_reshape(gridd *g, gridd_array array, gridd_shape shape) {
    return send_view(g, (struct wire_command){.code = WIRE_RESHAPE, .number = array.handle, .shape = shape});
}

gridd_status gridd_describe(gridd *g, gridd_array array, gridd_dtype *dtype, gridd_shape *shape) {
    struct caller *caller = gridd__enter(g);
    if (!caller)
        return gridd__unusable();
    nng_msg *answer = NULL;
    const struct wire_command command = {.code = WIRE_DESCRIBE, .handle = array.handle};
    gridd_status status = gridd__consult(g, caller, &command, &answer);
    if (status == GRIDD_OK) {
        struct wire_reader in = {nng_msg_body(answer), nng_msg_len(answer), NULL};
        struct wire_command unwanted;
        struct failure fault;
        wire_take_layout(&in, dtype ? dtype : &unwanted.dtype, shape ? shape : &unwanted.shape);
        if (in.fault) {
            SET_FAILURE(&fault, GRIDD_EPROTOCOL, "cannot read the array's description: %s; update libgridd", in.fault);
            status = gridd__tell(caller, &fault);
        }
    }
    nng_msg_free(answer);
    return gridd__leave(g, status);
}

void gridd_free(gridd *g, gridd_array array) {
    if (array.handle)
        gridd__discard(g, &(struct wire_command){.code = WIRE_FREE, .handle = array.handle});
}

/* Asks a question whose answer has a fixed size. */
static gridd_status consult_for(gridd *g, struct caller *caller, const struct wire_command *command, void *to,
                                size_t bytes) {
    nng_msg *answer = NULL;
    const gridd_status status = gridd__consult(g, caller, command, &answer);
    if (status == GRIDD_OK && to)
        memcpy(to, nng_msg_body(answer), bytes < nng_msg_len(answer) ? bytes : nng_msg_len(answer));
    nng_msg_free(answer);
    return status;
}

gridd_status gridd_export(gridd *g, gridd_array array, gridd_cuda_memory *memory) {
    struct caller *caller = gridd__enter(g);
    const struct wire_command command = {.code = WIRE_EXPORT, .handle = array.handle};
    return caller ? gridd__leave(g, consult_for(g, caller, &command, memory, sizeof *memory)) : gridd__unusable();
}

/* Gives the offer's handle, which the caller frees. */
static gridd_array offer(gridd *source, gridd_array array, uint8_t token[WIRE_TOKEN_BYTES], struct failure *fault) {
    struct caller *caller = gridd__enter(source);
    struct wire_command command = {.code = WIRE_OFFER, .handle = array.handle};
    gridd_status status = gridd__unusable();
    if (caller) {
        gridd__await_room(source, &command, NO_DEADLINE);
        command.number = ++source->last_handle;
        status = gridd__leave(source, consult_for(source, caller, &command, token, WIRE_TOKEN_BYTES));
    }
    /* The loss of the source must not pass for that of the connection that hears of it. */
    const bool source_is_lost = status == GRIDD_ELOST || status == GRIDD_EPROTOCOL || status == GRIDD_ECONNECT;
    SET_FAILURE(fault, source_is_lost ? GRIDD_ESTALE : status, "the source of a copy failed: %.900s",
                gridd_message(source));
    return (gridd_array){command.number};
}

gridd_array gridd_copy_from(gridd *g, gridd *source, gridd_array array) {
    uint8_t token[WIRE_TOKEN_BYTES] = {0};
    struct failure fault;
    const gridd_array offered = offer(source, array, token, &fault);
    struct wire_command take = {.code = WIRE_TAKE, .handle = UNUSABLE_ARRAY.handle, .data = token};
    struct caller *caller = gridd__enter(g);
    if (caller) {
        if (fault.status != GRIDD_OK)
            gridd__refuse(g, caller, &fault);
        else if (gridd__send_new(g, caller, &take) == GRIDD_OK)
            gridd__await_device(g, NO_DEADLINE);
        gridd__leave(g, GRIDD_OK);
    }
    gridd_free(source, offered);
    return (gridd_array){take.handle};
}
