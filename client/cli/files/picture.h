/* An array as a PNG: a plane of it in colours, or a line of it as a curve. */
#ifndef GRIDCTL_PICTURE_H
#define GRIDCTL_PICTURE_H

#include "files/array_file.h"

/* Sets the file's `facts` to the slice, the part, the range of values and the colour map. */
outcome write_picture(struct array_file *file, FILE *stream);

#endif
