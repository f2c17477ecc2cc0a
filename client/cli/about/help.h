/* What gridctl says about itself and about the operations. */
#ifndef GRIDCTL_HELP_H
#define GRIDCTL_HELP_H

#include "commands.h"

#include <stdio.h>

#define EXIT_STATUSES "0 done, 1 job refused or failed, 2 wrong usage, 3 no daemon answers."

void print_usage(FILE *stream);

/* About a command or an operation; with NULL, the usage. */
outcome show_help(const char *topic);

outcome help_command(struct words *words, const struct destination *destination);
outcome ops_command(struct words *words, const struct destination *destination);

#endif
