/* A cell and atoms on their way from cube files, through a job's steps, to its outputs. */
#ifndef GRIDCTL_FRAMES_H
#define GRIDCTL_FRAMES_H

#include "jobs/job.h"

/* Whether a parameter's description is that of a cell, which a cube file can supply. */
bool is_cell(const json_t *param);

/* Gives steps that lack a cell the one of their cube file, and gives each output its frame. */
outcome trace_frames(struct job *job);

#endif
