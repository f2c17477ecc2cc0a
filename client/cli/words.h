/* The words of a command line. Each command takes the flags that it knows, and what is left is positional or wrong. */
#ifndef GRIDCTL_WORDS_H
#define GRIDCTL_WORDS_H

#include "report.h"

#include <stdbool.h>

struct words {
    char **word;
    int count;
    outcome verdict; /* WRONG_USAGE from the first misused flag on */
};

/* Removes `--name VALUE` or `--name=VALUE` and gives the value, or NULL. Hyphens and underscores in names are alike,
 * and `letter`, unless 0, is the short form. A value may start with one hyphen, as negative numbers do. */
const char *take_value(struct words *words, const char *name, char letter);

/* Removes `--name`, `--name=true` or `--name=false`. Tells whether it was there; if so, sets `*on`. */
bool take_truth(struct words *words, const char *name, char letter, bool *on);

/* Whether the switch `--name` is on. */
bool take_switch(struct words *words, const char *name, char letter);

/* Removes the first word unless it is a flag, or gives NULL. After `--` nothing is a flag. */
const char *take_positional(struct words *words);

/* The verdict on the whole line, once `command` has taken all that it knows. */
outcome finish_words(struct words *words, const char *command);

#endif
