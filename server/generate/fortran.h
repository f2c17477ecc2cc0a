/* What the two files that write Fortran share. */
#ifndef GENERATE_FORTRAN_H
#define GENERATE_FORTRAN_H

#include "generate.h"

#define FORTRAN_STAT_AND_ERRMSG                                                                                        \
    "        integer, intent(out), optional :: stat\n"                                                                 \
    "        character(*), intent(inout), optional :: errmsg\n"

/* By dtype. */
extern const struct fortran_type {
    const char *tag, *name;
} fortran_types[GRIDD_C128 + 1];

void emit_fortran_transfers(void);

#endif
