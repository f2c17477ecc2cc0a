/* A parameter's value on its way from the user to the library: flag text, then JSON, then an argument. */
#ifndef GRIDCTL_PARAMETER_H
#define GRIDCTL_PARAMETER_H

#include "report.h"

#include <gridd/gridd.h>
#include <jansson.h>

/* Reads a flag's text, a comma list or JSON, as a new value for the parameter that `param` describes. */
outcome json_from_flag(const json_t *param, const char *text, json_t **value);

/* A new value from one in a job file, where a text may stand for whatever it would after a flag. */
outcome json_from_job_file(const json_t *param, json_t *given, json_t **value);

/* Corrects the letter case of a choice, or of a list of them, and refuses one that is unknown. */
outcome spell_choices(const json_t *param, json_t *value);

/* `arg` borrows the name and texts, and needs free_parameter whatever the outcome. */
outcome parameter_from_json(const char *name, const json_t *value, gridd_arg *arg);
void free_parameter(gridd_arg *arg);

#endif
