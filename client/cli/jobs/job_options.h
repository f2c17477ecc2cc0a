/* The flags that `run` and every operation have. Those that concern files are also keys of a file in a job file. */
#ifndef GRIDCTL_JOB_OPTIONS_H
#define GRIDCTL_JOB_OPTIONS_H

#include "jobs/job.h"

enum option_scope { FOR_JOB, FOR_INPUTS, FOR_OUTPUTS };

struct job_option {
    const char *name;
    const char *value; /* what stands for it in the usage; NULL for a switch, which also takes =true and =false */
    const char *doc;
    const char *const *choices; /* ends with NULL; or is NULL */
    enum option_scope scope;
    unsigned formats; /* a bit for each file_format that it bears on */
    /* Gives NULL, or what `text` should have been. A choice comes spelt as in `choices`. */
    const char *(*set)(const char *text, struct file_options *options);
};

/* Ends at the entry without a name. */
extern const struct job_option job_options[];

/* Call it before any file is added. */
outcome take_job_options(struct words *words, struct job *job);

/* Refuses a flag that bears on none of the job's files. */
outcome check_job_options(const struct job *job);

/* Takes one key of a file in a job file, other than "file". */
outcome set_file_option(struct array_file *file, enum option_scope scope, const char *key, const json_t *value);

/* A new list from "x,y,z". */
json_t *columns_from_text(const char *text);

/* As finish_words, but offers the nearest flag for one that is unknown. `flags` are the command's own, and are taken
 * over. */
outcome finish_job_words(struct words *words, const char *command, json_t *flags);

#endif
