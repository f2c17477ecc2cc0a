/* Making, moving and freeing resident arrays. */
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
    const gridd_status status = check_layout(dtype, &shape, &fault) == GRIDD_OK ? gridd__admit(g, caller, &command)
                                                                                : gridd__refuse(g, caller, &fault);
    array->handle = command.handle = ++g->last_handle; /* only now, as handles must rise in the order sent */
    if (status == GRIDD_OK)
        gridd__send(g, caller, &command);
    return status;
}

static struct wire_command transfer(enum wire_code code, uint8_t flags, gridd_array array, size_t offset,
                                    size_t bytes) {
    const uint32_t first = bytes < WIRE_CHUNK_BYTES ? (uint32_t)bytes : WIRE_CHUNK_BYTES;
    return (struct wire_command){
        .code = code, .flags = flags, .handle = array.handle, .span = {offset, bytes, 0, first}};
}

static bool next_chunk(struct wire_span *span) {
    span->chunk_start += span->chunk_bytes;
    if (span->chunk_bytes > span->bytes - span->chunk_start)
        span->chunk_bytes = (uint32_t)(span->bytes - span->chunk_start);
    return span->chunk_bytes > 0;
}

static gridd_status refuse_null_data(gridd *g, struct caller *caller) {
    struct failure fault;
    SET_FAILURE(&fault, GRIDD_EINVAL, "the pointer to an array's data is NULL");
    return gridd__refuse(g, caller, &fault);
}

static gridd_status upload(gridd *g, struct caller *caller, struct wire_command command, const char *data) {
    if (!data && command.span.bytes > 0)
        return refuse_null_data(g, caller);
    do {
        command.data = data ? data + command.span.chunk_start : NULL;
        const gridd_status status = gridd__admit(g, caller, &command);
        if (status != GRIDD_OK)
            return status;
        gridd__send(g, caller, &command);
    } while (next_chunk(&command.span) && g->stuck.status == GRIDD_OK); /* the daemon would skip the rest */
    return GRIDD_OK;
}

static gridd_status download(gridd *g, struct caller *caller, struct wire_command command, char *data) {
    if (!data && command.span.bytes > 0) {
        refuse_null_data(g, caller);
        return gridd__catch_up(g, caller, NULL);
    }
    struct question question = {0};
    while (question.failure.status == GRIDD_OK && gridd__await_room(g, &command) == GRIDD_OK) {
        gridd__ask(g, &command, &question, data ? data + command.span.chunk_start : NULL);
        caller->last_command = g->commands;
        if (!next_chunk(&command.span))
            break;
    }
    const gridd_status status = gridd__hear(g, caller, &question);
    nng_msg_free(question.answer);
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
    gridd_status status = !data && bytes > 0 ? refuse_null_data(g, caller) : create(g, caller, dtype, shape, &array);
    if (status == GRIDD_OK)
        status = upload(g, caller, transfer(WIRE_WRITE, WIRE_SPAN_WHOLE, array, 0, (size_t)bytes), data);
    gridd__leave(g, status);
    return array;
}

static gridd_status write_span(gridd *g, struct wire_command command, const void *data) {
    struct caller *caller = gridd__enter(g);
    return caller ? gridd__leave(g, upload(g, caller, command, data)) : gridd__unusable();
}

static gridd_status read_span(gridd *g, struct wire_command command, void *data) {
    struct caller *caller = gridd__enter(g);
    return caller ? gridd__leave(g, download(g, caller, command, data)) : gridd__unusable();
}

gridd_status gridd_set(gridd *g, gridd_array array, const void *data, size_t bytes) {
    return write_span(g, transfer(WIRE_WRITE, WIRE_SPAN_WHOLE, array, 0, bytes), data);
}

gridd_status gridd_write(gridd *g, gridd_array array, size_t offset, const void *data, size_t bytes) {
    return write_span(g, transfer(WIRE_WRITE, 0, array, offset, bytes), data);
}

gridd_status gridd_get(gridd *g, gridd_array array, void *data, size_t bytes) {
    return read_span(g, transfer(WIRE_READ, WIRE_SPAN_WHOLE, array, 0, bytes), data);
}

gridd_status gridd_read(gridd *g, gridd_array array, size_t offset, void *data, size_t bytes) {
    return read_span(g, transfer(WIRE_READ, 0, array, offset, bytes), data);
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
    const struct wire_command command = {.code = WIRE_FREE, .handle = array.handle};
    if (!array.handle || !gridd__enter(g))
        return;
    if (gridd__await_room(g, &command) == GRIDD_OK)
        gridd__queue(g, &command);
    gridd__leave(g, GRIDD_OK);
}
