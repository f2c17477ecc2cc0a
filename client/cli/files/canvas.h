/* Pixels, and what is drawn on them. */
#ifndef GRIDCTL_CANVAS_H
#define GRIDCTL_CANVAS_H

#include "files/colours.h"
#include "files/plane.h"

enum { LEGEND_HEIGHT = 52, NARROWEST_LEGEND = 384 };

/* The holder frees `pixels`. */
struct canvas {
    size_t width, height;
    struct colour *pixels;
};

/* White. */
struct canvas new_canvas(size_t width, size_t height);

/* These two fill `width` by `height` pixels at the top left. Where points share a pixel, peaks stay visible. */
void draw_plane(struct canvas *canvas, size_t width, size_t height, const struct plane *plane,
                const struct colour_scale *scale);
void draw_curve(struct canvas *canvas, size_t width, size_t height, const struct plane *plane,
                const struct colour_scale *scale);

/* Fills the last LEGEND_HEIGHT rows with a bar of the colours and the values at its ends. */
void draw_legend(struct canvas *canvas, const struct colour_scale *scale);

#endif
