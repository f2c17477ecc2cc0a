/* Ctrl-C and its kin while a job runs. They end gridctl at once, and the daemon stops the jobs of a session that ends.
 */
#ifndef GRIDCTL_INTERRUPTS_H
#define GRIDCTL_INTERRUPTS_H

#include <stdbool.h>

/* From now on a signal wipes the progress bar and prints `last_words`, unless NULL, on stdout. */
void catch_interrupts(const char *last_words);

/* Between these two a signal waits, so that temporary files can be removed. */
void hold_interrupts(void);
void release_interrupts(void);

bool interrupt_is_waiting(void);

#endif
