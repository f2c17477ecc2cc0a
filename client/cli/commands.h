/* The one list of gridctl's commands. Dispatch, help, completion and the manual page read it. */
#ifndef GRIDCTL_COMMANDS_H
#define GRIDCTL_COMMANDS_H

#include "operations.h"
#include "session.h"
#include "words.h"

#include <jansson.h>

enum { MOST_COMMAND_FLAGS = 2 };

/* What a command's positional words are. */
enum operands { OTHER_OPERANDS, JOB_FILE_OPERAND, TOPIC_OPERAND, SHELL_OPERAND };

struct command {
    const char *name, *synopsis, *summary;
    outcome (*run)(struct words *words, const struct destination *destination);
    enum operands operands;
    struct {
        const char *name, *value, *doc; /* `value` is NULL for a switch */
    } flags[MOST_COMMAND_FLAGS + 1];
};

/* Ends at the entry without a name. */
extern const struct command commands[];

const struct command *find_command(const char *name);

/* A new list of the commands and the operations, each with its "name" and "summary". */
json_t *command_names(void);

outcome unknown_command(const char *name);

#endif
