/* Messages while a job runs: they name the line of the job file that is at fault, and are kept for --json. */
#ifndef GRIDCTL_BLAME_H
#define GRIDCTL_BLAME_H

#include <stddef.h>

void begin_blaming(void);
void end_blaming(void);

/* `path` must last. */
void blame_file(const char *path);

/* Later messages begin with the file and this line, unless it is 0. */
void blame_line(size_t line);

/* The latest message as printed, or "", and the line that it named, or 0. */
const char *last_message(void);
size_t last_blamed_line(void);

#endif
