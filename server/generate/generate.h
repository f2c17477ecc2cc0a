/* What the build makes from the operation table. */
#ifndef GENERATE_H
#define GENERATE_H

#include "ops/op.h"

/* To standard output; main checks for errors once, at the end. */
#define EMIT(...) ((void)printf(__VA_ARGS__))

void emit_c_header(void);
void emit_manual(void);
/* The hand-written parts of the Fortran source go between these two. */
void emit_fortran_constants(void);
void emit_fortran_module(void);

#endif
