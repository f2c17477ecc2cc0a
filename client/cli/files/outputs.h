/* A job's output files, which appear whole or not at all, and only together. */
#ifndef GRIDCTL_OUTPUTS_H
#define GRIDCTL_OUTPUTS_H

#include "files/array_file.h"

struct output_file {
    const char *path;        /* as the user gave it */
    struct host_array array; /* set by the caller before saving */
    array_writer *write;
    char *target; /* absolute, with links followed */
    char *draft;  /* the temporary file beside the target, while there is one */
};

/* Given each `path`, refuses before the job runs what could not be saved after it. Creates nothing. */
outcome plan_outputs(struct output_file *files, size_t count);

/* Creates missing folders, writes every draft, and only then gives the drafts their names. */
outcome save_outputs(struct output_file *files, size_t count);

/* Frees the arrays too. */
void free_outputs(struct output_file *files, size_t count);

#endif
