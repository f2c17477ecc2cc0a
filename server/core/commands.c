/* Carries out a session's commands in order, on a worker. */
#include "log.h"
#include "ops/words.h"
#include "session.h"

#include <inttypes.h>

static gridd_status create(struct session *session, struct kernel_call *call, const struct wire_command *command) {
    struct array *array = NULL;
    TRY(arrays_create(&session->arrays, call, command->handle, command->dtype, &command->shape, &array));
    if (array->bytes == 0)
        return GRIDD_OK;
    const union element zero = {.f64 = {0, 0}};
    const gridd_status status =
        session->device->backend->calls->fill(call, array->data, array->dtype, shape_elements(&array->shape), zero);
    if (status != GRIDD_OK)
        arrays_free(&session->arrays, call, command->handle);
    return status;
}

static gridd_status check_span(const struct array *array, const struct wire_command *command, struct error *error) {
    const struct wire_span *span = &command->span;
    const bool whole = command->flags & WIRE_SPAN_WHOLE;
    if (span->offset <= array->bytes && span->bytes <= array->bytes - span->offset &&
        (!whole || span->bytes == array->bytes))
        return GRIDD_OK;
    char place[48] = "as the whole";
    if (!whole)
        (void)snprintf(place, sizeof place, "at offset %" PRIu64, span->offset);
    return FAIL(error, GRIDD_EINVAL,
                "cannot %s %" PRIu64 " bytes %s of a %s array of shape %s, whose size is %zu bytes",
                command->code == WIRE_READ ? "read" : "write", span->bytes, place, gridd_dtype_name(array->dtype),
                shape_words(&array->shape).text, array->bytes);
}

static char *chunk_in(const struct array *array, const struct wire_span *span) {
    return (char *)array->data + span->offset + span->chunk_start;
}

static gridd_status write_chunk(struct session *session, struct kernel_call *call, const struct wire_command *command) {
    const struct wire_span *span = &command->span;
    struct array *array = NULL;
    TRY(arrays_find(&session->arrays, command->handle, "the array to write", &array, call->error));
    TRY(check_span(array, command, call->error));
    if (span->chunk_bytes > 0)
        TRY(session->device->backend->calls->upload(call, chunk_in(array, span), command->data, span->chunk_bytes));
    if (span->chunk_start + span->chunk_bytes == array->bytes)
        array->spoiled = false;
    return GRIDD_OK;
}

static gridd_status read_chunk(struct session *session, struct kernel_call *call, const struct wire_command *command,
                               struct wire_writer *answer) {
    const struct wire_span *span = &command->span;
    struct array *array = NULL;
    TRY(arrays_find_readable(&session->arrays, command->handle, "the array to read", &array, call->error));
    TRY(check_span(array, command, call->error));
    if (span->chunk_bytes > 0)
        TRY(session->device->backend->calls->download(call, answer->bytes, chunk_in(array, span), span->chunk_bytes));
    answer->used = span->chunk_bytes;
    return GRIDD_OK;
}

static gridd_status describe(struct session *session, struct kernel_call *call, const struct wire_command *command,
                             struct wire_writer *answer) {
    struct array *array = NULL;
    TRY(arrays_find(&session->arrays, command->handle, "the array to describe", &array, call->error));
    wire_put_layout(answer, array->dtype, &array->shape);
    return GRIDD_OK;
}

static gridd_status run_job(struct session *session, struct kernel_call *call, const struct wire_command *command) {
    const gridd_status status = session_run_job(session, call, command);
    if (status == GRIDD_OK) {
        session->device->jobs_done++;
        return GRIDD_OK;
    }
    session->device->jobs_failed++;
    const struct error cause = *call->error;
    return FAIL(call->error, status, "job %" PRIu64 " (%.40s): %.440s", session->jobs, command->text, cause.message);
}

static gridd_status carry_out(struct session *session, struct kernel_call *call, const struct wire_command *command,
                              struct request *request) {
    if (request->too_late && !wire_is_question(command->code))
        return FAIL(call->error, GRIDD_ESHUTDOWN, "the daemon is stopping and takes no new work; connect again later");
    switch (command->code) {
    case WIRE_CREATE:
        return create(session, call, command);
    case WIRE_WRITE:
        return write_chunk(session, call, command);
    case WIRE_JOB:
        return run_job(session, call, command);
    case WIRE_FAIL:
        return FAIL(call->error, command->status, "%s", command->text);
    case WIRE_READ:
        return read_chunk(session, call, command, &request->answer);
    case WIRE_DESCRIBE:
        return describe(session, call, command, &request->answer);
    case WIRE_STOPWATCH:
        wire_put_integer(&request->answer, (uint64_t)(session->timed_seconds * 1e9), 8);
        return GRIDD_OK;
    default:
        return GRIDD_OK;
    }
}

static void stick(struct session *session, const struct error *failure, uint64_t command) {
    if (session->stuck.status != GRIDD_OK)
        return;
    session->stuck = *failure;
    session->stuck_command = command;
}

/* A kernel's fault shows only when the stream is waited for, so it is laid to the message's commands as a whole. */
static void finish(struct session *session, struct kernel_call *call, uint64_t first_command, uint64_t first_job) {
    const gridd_status status = session->device->backend->calls->finish(call);
    if (status == GRIDD_OK)
        return;
    const struct error cause = *call->error;
    if (session->jobs >= first_job)
        FAIL(call->error, status, "one of jobs %" PRIu64 " to %" PRIu64 ": %.440s", first_job, session->jobs,
             cause.message);
    stick(session, call->error, first_command);
    if (status == GRIDD_ELOST && !atomic_exchange(&session->device->lost, true))
        LOG("%s has failed and its arrays are lost; restart the daemon: %s", session->device->name, cause.message);
}

void session_execute(struct session *session, struct stream *stream, struct request *request) {
    struct error error = {0};
    struct kernel_call call = {.stream = stream, .error = &error, .level = session->device->level};
    const uint64_t first_command = session->commands + 1, first_job = session->jobs + 1;
    while (request->commands.left > 0 && !session->closing) {
        struct wire_command command;
        wire_take_command(&request->commands, &command);
        session->commands++;
        session->jobs += command.code == WIRE_JOB;
        if (command.code == WIRE_FREE)
            arrays_free(&session->arrays, &call, command.handle);
        else if (command.code == WIRE_RESUME)
            session->stuck.status = GRIDD_OK;
        else if (session->stuck.status != GRIDD_OK || carry_out(session, &call, &command, request) == GRIDD_OK)
            continue;
        else if (wire_is_question(command.code))
            request->failure = error; /* its reply reports it, so it need not stick */
        else
            stick(session, &error, session->commands);
    }
    finish(session, &call, first_command, first_job);
    if (session->stuck.status != GRIDD_OK) {
        request->failure = session->stuck;
        request->failed_command = session->stuck_command;
    }
}

void session_release(struct session *session, struct stream *stream) {
    struct backend *backend = session->device->backend;
    struct error ignored;
    struct kernel_call call = {.stream = stream, .error = &ignored};
    arrays_free_all(&session->arrays, &call);
    backend->calls->finish(&call);
    if (session->device->bytes_in_use == 0) /* let other programs have the memory */
        backend->calls->trim(backend);
}
