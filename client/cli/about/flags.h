/* Every flag in one form, for help, completion and the manual page. */
#ifndef GRIDCTL_FLAGS_H
#define GRIDCTL_FLAGS_H

#include "commands.h"

/* Each of these gives a new list of groups, {"title", "flags"}. A flag has "name", such as "--radius", and "doc". It
 * may have "letter", such as "-o"; "value", which stands for what it takes; "choices"; and a "note" on what is allowed.
 */
json_t *global_flags(void);
json_t *job_flags(void); /* of `run` and every operation */
json_t *command_flags(const struct command *command);
json_t *operation_flags(const json_t *operation);

/* "-o, --out-y FILE". The caller frees it. */
char *flag_label(const json_t *flag);

/* "laplace X --cell REAL[3x3] -o FILE [FLAG]...". The caller frees it. */
char *operation_synopsis(const json_t *operation);

#endif
