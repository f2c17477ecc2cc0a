/* Colours for numbers. In both maps, equal steps in the number are equal steps in lightness. */
#ifndef GRIDCTL_COLOURS_H
#define GRIDCTL_COLOURS_H

#include <stdbool.h>
#include <stdint.h>

struct colour {
    uint8_t red, green, blue;
};

enum { SHADES = 255 }; /* odd, so that one of them is zero's */

struct colour_scale {
    double low, high;
    bool diverging; /* blue below zero, white at it and red above; otherwise from dark violet through green to yellow */
    struct colour shades[SHADES];
};

/* Diverges if the range has both signs, and one is more than noise beside the other. */
void make_colour_scale(double low, double high, struct colour_scale *scale);

/* From 0 at `low` to 1 at `high`, and no further. */
double level_of(const struct colour_scale *scale, double value);
double value_at_level(const struct colour_scale *scale, double level);

/* NaN is grey, which is in neither map. */
struct colour colour_of(const struct colour_scale *scale, double value);

#endif
