/* `gridctl top`. */
#ifndef GRIDCTL_TOP_H
#define GRIDCTL_TOP_H

#include "session.h"
#include "words.h"

outcome top_command(struct words *words, const struct destination *destination);

#endif
