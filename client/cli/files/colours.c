#include "files/colours.h"

#include <math.h>

static const double noise = 1e-3;

static uint8_t encode_srgb(double light) {
    light = fmin(fmax(light, 0), 1);
    return (uint8_t)lround(255 * (light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055));
}

/* From lightness, chroma and hue in Oklab, a space in which distance is perceived difference. */
static struct colour from_oklch(double lightness, double chroma, double degrees) {
    const double a = chroma * cos(degrees * M_PI / 180), b = chroma * sin(degrees * M_PI / 180);
    const double l = pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
    const double m = pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
    const double s = pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
    return (struct colour){encode_srgb(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
                           encode_srgb(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
                           encode_srgb(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

/* The chromas are as large as a screen can show along the whole path. */
static struct colour sequential_shade(double level) {
    return from_oklch(0.26 + 0.68 * level, 0.09 + 0.3 * (level - 0.4) * (level - 0.4) * (level > 0.4 ? 0.75 : 0.5),
                      305 - 200 * level);
}

static struct colour diverging_shade(double level) {
    const double size = fabs(2 * level - 1);
    return from_oklch(0.975 - 0.555 * size, 0.165 * sin(0.6 * M_PI * size), level < 0.5 ? 260 : 27);
}

void make_colour_scale(double low, double high, struct colour_scale *scale) {
    scale->low = low;
    scale->high = high;
    scale->diverging = fmin(-low, high) > noise * fmax(-low, high);
    for (int i = 0; i < SHADES; i++)
        scale->shades[i] = (scale->diverging ? diverging_shade : sequential_shade)(i / (SHADES - 1.0));
}

/* The range may be wider than the largest double. */
double level_of(const struct colour_scale *scale, double value) {
    if (value < scale->low || value > scale->high)
        return value > scale->high;
    if (scale->low == scale->high)
        return 0.5;
    return (double)(((long double)value - scale->low) / ((long double)scale->high - scale->low));
}

double value_at_level(const struct colour_scale *scale, double level) {
    return (double)(scale->low + level * ((long double)scale->high - scale->low));
}

struct colour colour_of(const struct colour_scale *scale, double value) {
    if (isnan(value))
        return (struct colour){128, 128, 128};
    double level = level_of(scale, value);
    if (scale->diverging)
        level = 0.5 + 0.5 * (fmin(fmax(value, scale->low), scale->high) / fmax(-scale->low, scale->high));
    return scale->shades[lround(level * (SHADES - 1))];
}
