/* Text tables of numbers. */
#ifndef GRIDCTL_TABLE_H
#define GRIDCTL_TABLE_H

#include "files/array_file.h"

/* Gives [rows] for one column and [rows, columns] for several: float64, or complex128 if a number is complex, or int64
 * if the job takes only integers or a double would round one. Free the file whatever the outcome. */
outcome read_table(struct array_file *file, struct bytes text);

/* The file's name picks the separator. */
void write_table(const struct array_file *file, FILE *stream);

#endif
