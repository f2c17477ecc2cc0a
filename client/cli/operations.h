/* The operations' descriptions. They are built in, so that help and the checks of a job need no daemon. */
#ifndef GRIDCTL_OPERATIONS_H
#define GRIDCTL_OPERATIONS_H

#include "session.h"

#include <jansson.h>

const json_t *operations(void);

/* If `name` is none of them, adds those that only a newer daemon has. Asks at most once, and is silent if it fails. */
void look_for_operation(const char *name, const struct destination *destination);

#endif
