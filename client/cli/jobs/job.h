/* A job on files. It comes from a job file or from flags, and is run in the same way. */
#ifndef GRIDCTL_JOB_H
#define GRIDCTL_JOB_H

#include "files/array_file.h"
#include "session.h"
#include "words.h"

/* More than any operation has. It bounds the work that a wrong file can cause, and lets a word hold a set of files. */
enum { MOST_NAMES = 64 };

struct file_list {
    size_t count;
    struct array_file at[MOST_NAMES];
};

/* One operation, with every name spelt as in its description. */
struct step {
    const json_t *operation;
    json_t *params;           /* name: value as typed; the daemon checks and converts them */
    json_t *inputs, *outputs; /* name: the name of an array */
    size_t line;              /* of the operation's name in a job file, or 0 */
    json_t *lines;            /* of the parameters and inputs by name, and of the outputs by "output NAME" */
};

/* A lone operation is one step, whose arrays have the names of its inputs and outputs. */
struct job {
    size_t step_count;
    struct step *steps;
    bool is_program;
    int64_t repeat;
    struct file_list inputs, outputs;

    bool timed, as_json;
    struct file_options options; /* from flags, for every file */
    unsigned options_given;      /* a bit for each entry of job_options */

    char *device;        /* once a session is open */
    gridd_status status; /* of the call that failed */
    gridd_times times;
    double wall;
};

/* Takes --json, and from then on watches for messages and signals. */
struct job *begin_job(struct words *words);

/* Prints what --json asks for, frees the job, and passes the outcome through. */
outcome end_job(struct job *job, outcome result);

struct step *add_step(struct job *job, const json_t *operation);

/* `given` is FILE, or for an input FILE:COLUMNS; `folder` goes before it unless it is absolute. A path need not be
 * UTF-8. `name` must last. */
struct array_file *add_output(struct job *job, const char *name, const char *folder, const char *given);
struct array_file *add_input(struct job *job, const char *name, const char *folder, const char *given);

/* The position of the file that holds the array `name`, or -1. */
int file_named(const struct file_list *files, const char *name);

outcome run_job(struct job *job, const struct destination *destination);

/* `gridctl run JOB.json`, in job_file.c. */
outcome run_command(struct words *words, const struct destination *destination);

/* `gridctl OP ...`, in job_flags.c. `operation` is the description of OP. */
outcome operation_command(const json_t *operation, struct words *words, const struct destination *destination);

#endif
