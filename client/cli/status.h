/* `gridctl status`. */
#ifndef GRIDCTL_STATUS_H
#define GRIDCTL_STATUS_H

#include "session.h"
#include "words.h"

#include <jansson.h>

outcome status_command(struct words *words, const struct destination *destination);

/* The daemon's status as a new JSON object. */
outcome fetch_status(gridd *g, json_t **status);

#endif
