/* What a job prints on stdout. */
#ifndef GRIDCTL_RESULTS_H
#define GRIDCTL_RESULTS_H

#include "jobs/job.h"

/* The outputs named "-", and the times if they are asked for. */
void print_results(struct job *job);

/* One line: the outputs and times, or the latest message. */
void print_json_report(const struct job *job, outcome result);

/* The report of a job that a signal has ended. */
extern const char interrupted_json[];

#endif
