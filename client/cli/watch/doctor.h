/* `gridctl doctor`. */
#ifndef GRIDCTL_DOCTOR_H
#define GRIDCTL_DOCTOR_H

#include "session.h"
#include "words.h"

outcome doctor_command(struct words *words, const struct destination *destination);

#endif
