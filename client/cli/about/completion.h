/* Shell completion. The shells' scripts only ask gridctl, so they never go stale. */
#ifndef GRIDCTL_COMPLETION_H
#define GRIDCTL_COMPLETION_H

#include "commands.h"

outcome completion_command(struct words *words, const struct destination *destination);

/* For the words of a line after `--`, less the program's name, says what the last could become: a line for each
 * candidate, with a tab before its description; or the one line ":files" or ":folders". */
outcome print_completions(struct words *words);

#endif
