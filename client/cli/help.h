/* What gridctl says about itself and about the operations, whose descriptions are built in. */
#ifndef GRIDCTL_HELP_H
#define GRIDCTL_HELP_H

#include <jansson.h>
#include <stdio.h>

void print_usage(FILE *stream);
void print_operations(const json_t *operations);
void print_operation_help(const json_t *operation);

#endif
