/* A progress bar on stderr, if that is a terminal, for a stage that takes more than a moment. */
#ifndef GRIDCTL_PROGRESS_H
#define GRIDCTL_PROGRESS_H

#include <stdbool.h>

/* Whether a stage that begins now could show a bar. */
bool progress_is_seen(void);

/* `activity` is a word such as "reading", and must last. NULL is a stage without a bar. */
void begin_stage(const char *activity);

/* Cheap enough to call a thousand times a second. False if a signal waits, and the work should be dropped. */
bool show_progress(double fraction);

/* Safe in a signal handler. */
void wipe_progress(void);

#endif
