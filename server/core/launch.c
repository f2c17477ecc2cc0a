/* Runs a checked job: gives it memory and pauses, and cleans up after it. */
#include "clock.h"
#include "jobs.h"
#include "memos.h"
#include "pace.h"
#include "user.h"

#include <stdlib.h>

struct scratch {
    struct scratch *next;
    void *memory;
    size_t bytes;
};

struct run {
    struct job job; /* first, so that a kernel_call leads here */
    struct session *session;
    enum job_setting setting;
    struct scratch *scratch, *workspace;
    gridd_status refusal; /* why it was refused memory, if it was */
};

/* Operations and kernels know just one status for memory that they cannot have. */
static void *refuse(struct run *run) {
    struct error *error = run->job.call.error;
    run->refusal = error->status;
    if (error->status == GRIDD_EQUOTA)
        error->status = GRIDD_ENOMEM;
    return NULL;
}

/* A graph would keep the address. */
static bool may_have_memory(const struct run *run) {
    if (run->setting == JOB_IN_GRAPH)
        FAIL(run->job.call.error, GRIDD_EINVAL, "a job that needs memory of its own cannot be in a graph");
    return run->setting != JOB_IN_GRAPH;
}

static void *take(struct run *run, struct scratch **list, size_t bytes) {
    if (!may_have_memory(run))
        return NULL;
    struct scratch *scratch = malloc(sizeof *scratch);
    if (!scratch) {
        FAIL_FOR_HOST_MEMORY(run->job.call.error);
        return refuse(run);
    }
    *scratch = (struct scratch){.next = *list, .bytes = bytes ? bytes : 1};
    if (memory_take(run->session, LANE_WORK, scratch->bytes, &scratch->memory) != GRIDD_OK) {
        free(scratch);
        return refuse(run);
    }
    *list = scratch;
    return scratch->memory;
}

static void return_all(struct run *run, struct scratch **list) {
    while (*list) {
        struct scratch *scratch = *list;
        *list = scratch->next;
        memory_return(run->session, LANE_WORK, scratch->memory, scratch->bytes);
        free(scratch);
    }
}

static void *take_scratch(struct kernel_call *call, size_t bytes) {
    struct run *run = (struct run *)call;
    return take(run, &run->scratch, bytes);
}

static void *take_workspace(struct job *job, size_t bytes) {
    struct run *run = (struct run *)job;
    return take(run, &run->workspace, bytes);
}

static void return_scratch(struct job *job) {
    struct run *run = (struct run *)job;
    return_all(run, &run->scratch);
}

static size_t memory_left_for(const struct job *job) {
    return memory_left(((const struct run *)job)->session);
}

static size_t scratch_left(const struct kernel_call *call) {
    return memory_left(((const struct run *)call)->session);
}

static struct memo *take_memo(struct job *job, const struct memo_key *key, size_t data_bytes, size_t note_bytes) {
    struct run *run = (struct run *)job;
    if (!may_have_memory(run))
        return NULL;
    struct memo *memo = memos_find_or_make(run->session, job, key, data_bytes, note_bytes);
    return memo ? memo : refuse(run);
}

static gridd_status charge_plan(struct payer *payer, struct kernel_call *call, size_t bytes) {
    struct run *run = (struct run *)call;
    if (memory_charge_user(run->session, bytes) != GRIDD_OK) {
        refuse(run);
        return call->error->status;
    }
    ((struct holding *)payer)->device->plan_bytes += bytes;
    return GRIDD_OK;
}

static void refund_plan(struct payer *payer, size_t bytes) {
    struct holding *holding = (struct holding *)payer;
    holding->device->plan_bytes -= bytes;
    budget_return(&holding->memory, bytes);
}

const struct payer plan_payer = {charge_plan, refund_plan};

static gridd_status yield(struct job *job, double fraction) {
    const struct run *run = (struct run *)job;
    if (run->setting == JOB_ALONE)
        run->session->job_fraction = fraction;
    return run->setting == JOB_IN_GRAPH ? GRIDD_OK : pace_launch(run->session, MILLISECOND);
}

static gridd_status check_inputs(struct session *session, const struct job *job, enum job_setting setting) {
    for (int i = 0; i < OP_MAX_INPUTS; i++)
        if (job->inputs[i] && !job->op->inputs[i].unread)
            TRY(array_check_readable(session, resident_of(job->inputs[i]), job->op->inputs[i].name));
    const struct resident *steering = job_steering_input(job);
    if (steering && setting != JOB_ALONE &&
        (steering->storage->exported || steering->storage->version != job->steering_version))
        return FAIL(&session->error, GRIDD_ESTALE,
                    "an input that decides the job's shape was written after the recording, or is exported; keep it in "
                    "an array of its own, and record the program again");
    return GRIDD_OK;
}

static gridd_status attempt(struct run *run, const struct job *job) {
    struct session *session = run->session;
    run->job = *job;
    run->job.call = session->lanes.call[LANE_WORK];
    run->job.call.scratch = take_scratch;
    run->job.call.scratch_left = scratch_left;
    run->job.call.payer = &session->holding->payer;
    run->job.workspace = take_workspace;
    run->job.memo = take_memo;
    run->job.return_scratch = return_scratch;
    run->job.memory_left = memory_left_for;
    run->job.yield = yield;
    run->job.host_blocks = NULL;
    const gridd_status status = job->op->run(&run->job);
    return_all(run, &run->scratch);
    return_all(run, &run->workspace);
    if (session->memos_in_use)
        memos_end_job(session);
    job_release(&run->job);
    return status == GRIDD_ENOMEM && run->refusal == GRIDD_EQUOTA ? GRIDD_EQUOTA : status;
}

/* A library allocates behind the daemon's back, so no cache has been dropped for it yet. */
static bool deserves_second_attempt(const struct run *run, gridd_status status) {
    return status == GRIDD_ENOMEM && run->refusal == GRIDD_OK && run->session->error.status == GRIDD_ENOMEM &&
           run->setting != JOB_IN_GRAPH && !(run->job.writing && job_overwrites(&run->job));
}

gridd_status job_launch(struct session *session, const struct job *job, enum job_setting setting) {
    TRY(check_inputs(session, job, setting));
    struct run run;
    run.session = session;
    run.setting = setting;
    run.scratch = run.workspace = NULL;
    run.refusal = GRIDD_OK;
    gridd_status status = attempt(&run, job);
    bool has_written = run.job.writing;
    if (deserves_second_attempt(&run, status) && (status = memory_reclaim(session)) == GRIDD_OK) {
        status = attempt(&run, job);
        has_written |= run.job.writing;
    }
    for (int i = 0; i < OP_MAX_OUTPUTS && setting != JOB_IN_GRAPH; i++) {
        struct resident *output = resident_of(job->outputs[i].array);
        if (!output || (status != GRIDD_OK && !has_written))
            continue;
        array_set_spoiled(output, status != GRIDD_OK);
        storage_note_change(session, output->storage); /* now, as a program's next job may go by it */
    }
    return status;
}
