/* Runs one job: resolves its handles, has it checked, gives it memory, and cleans up after it. */
#include "session.h"

struct scratch {
    struct scratch *next;
    void *memory;
    size_t bytes;
};

struct new_output {
    uint64_t handle;
    struct output *output;
};

struct owned_job {
    struct job job; /* first, so that a kernel_call leads here */
    struct session *session;
    struct scratch *scratch;
    struct new_output new_outputs[OP_MAX_OUTPUTS]; /* in the order sent, in which their handles rise */
    int new_output_count;
};

static void *take_scratch(struct kernel_call *call, size_t bytes) {
    struct owned_job *owned = (struct owned_job *)call;
    struct scratch *scratch = job_allocate(&owned->job, sizeof *scratch);
    if (!scratch)
        return NULL;
    *scratch = (struct scratch){.next = owned->scratch, .bytes = bytes ? bytes : 1};
    if (memory_take(owned->session->device, call, scratch->bytes, &scratch->memory) != GRIDD_OK)
        return NULL;
    owned->scratch = scratch;
    return scratch->memory;
}

static gridd_status bind_arg(struct owned_job *owned, const struct wire_arg *arg) {
    struct job *job = &owned->job;
    const struct arrays *arrays = &owned->session->arrays;
    struct array *array = NULL;
    struct output *output = NULL;
    if (arg->kind == GRIDD_ARG_INPUT) {
        TRY(arrays_find_readable(arrays, arg->handle, arg->name, &array, job->call.error));
        return job_bind_input(job, arg->name, array);
    }
    if (arg->kind != GRIDD_ARG_OUTPUT)
        return job_bind_param(job, arg);
    if (!(arg->flags & WIRE_OUTPUT_NEW))
        TRY(arrays_find(arrays, arg->handle, arg->name, &array, job->call.error));
    TRY(job_bind_output(job, arg->name, array, &output));
    if (!array)
        owned->new_outputs[owned->new_output_count++] = (struct new_output){arg->handle, output};
    return GRIDD_OK;
}

static gridd_status check_and_run(struct owned_job *owned, const struct wire_command *command) {
    struct job *job = &owned->job;
    TRY(op_find(command->text, &job->op, job->call.error));
    for (struct wire_reader args = {command->data, command->data_bytes, NULL}; args.left > 0;) {
        struct wire_arg arg;
        wire_take_arg(&args, &arg);
        TRY(bind_arg(owned, &arg));
    }
    TRY(job_check(job));
    for (int i = 0; i < owned->new_output_count; i++) {
        struct output *output = owned->new_outputs[i].output;
        TRY(arrays_create(&owned->session->arrays, &job->call, owned->new_outputs[i].handle, output->dtype,
                          &output->shape, &output->array));
    }
    if (!(command->flags & WIRE_JOB_TIMED))
        return job->op->run(job);
    double seconds = 0;
    TRY(job->kernels->start_timer(&job->call));
    TRY(job->op->run(job));
    TRY(job->kernels->stop_timer(&job->call, &seconds));
    owned->session->timed_seconds += seconds;
    return GRIDD_OK;
}

gridd_status session_run_job(struct session *session, const struct kernel_call *call,
                             const struct wire_command *command) {
    struct owned_job owned = {.job = {.call = *call, .kernels = session->device->backend->calls}, .session = session};
    struct job *job = &owned.job;
    job->call.scratch = take_scratch;
    const gridd_status status = check_and_run(&owned, command);

    for (int i = 0; i < OP_MAX_OUTPUTS; i++)
        if (job->outputs[i].existed && (status == GRIDD_OK || job->writing))
            job->outputs[i].array->spoiled = status != GRIDD_OK;
    for (int i = 0; status != GRIDD_OK && i < owned.new_output_count; i++)
        if (owned.new_outputs[i].output->array)
            arrays_free(&session->arrays, &job->call, owned.new_outputs[i].handle);
    for (const struct scratch *scratch = owned.scratch; scratch; scratch = scratch->next)
        memory_return(session->device, &job->call, scratch->memory, scratch->bytes);
    job_release(job);
    return status;
}
