#include "files/canvas.h"

#include "files/numerals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MARGIN = 8, BAR_HEIGHT = 14, TICK_HEIGHT = 4, DOT = 2, GLYPH_WIDTH = 5, GLYPH_HEIGHT = 7 };
enum { GLYPH_PITCH = (GLYPH_WIDTH + 1) * DOT, STROKE = 2 };

static const struct colour ink = {32, 32, 32};

static const char glyph_names[] = "0123456789.-+e";
static const char *const glyph_rows[GLYPH_HEIGHT] = {
    " ###   #   ### ####    # #####  ## ##### ###  ###                     ",
    "#   # ##  #   #    #  ## #     #       ##   ##   #            #       ",
    "#   #  #      #    # # # #### #       # #   ##   #            #   ### ",
    "#   #  #     #  ### #  #     #####   #   ###  ####      ### ######   #",
    "#   #  #    #      ######    ##   #  #  #   #    #            #  #####",
    "#   #  #   #       #   # #   ##   # #   #   #   #  ##         #  #    ",
    " ###  ### #########    #  ###  ###  #    ###  ##   ##             ### "};

struct canvas new_canvas(size_t width, size_t height) {
    const size_t bytes = width * height * sizeof(struct colour);
    return (struct canvas){width, height, memset(need(malloc(bytes)), 255, bytes)};
}

static void paint(struct canvas *canvas, size_t x, size_t y, size_t width, size_t height, struct colour colour) {
    for (size_t row = y; row < y + height && row < canvas->height; row++)
        for (size_t column = x; column < x + width && column < canvas->width; column++)
            canvas->pixels[row * canvas->width + column] = colour;
}

/* The points that fall on a pixel: at least one. */
struct span {
    size_t first, end;
};

static struct span points_on(size_t pixel, size_t pixels, size_t points) {
    const size_t first = pixel * points / pixels, end = (pixel + 1) * points / pixels;
    return (struct span){first, end > first ? end : first + 1};
}

struct extremes {
    double low, high;
    bool has_nan;
};

static struct extremes extremes_of(const struct plane *plane, struct span rows, struct span columns) {
    struct extremes extremes = {INFINITY, -INFINITY, false};
    for (size_t row = rows.first; row < rows.end; row++) {
        for (size_t column = columns.first; column < columns.end; column++) {
            const double value = plane_at(plane, row, column);
            extremes = (struct extremes){fmin(extremes.low, value), fmax(extremes.high, value),
                                         extremes.has_nan || isnan(value)};
        }
    }
    return extremes;
}

void draw_plane(struct canvas *canvas, size_t width, size_t height, const struct plane *plane,
                const struct colour_scale *scale) {
    for (size_t y = 0; y < height; y++) {
        for (size_t x = 0; x < width; x++) {
            const struct extremes on =
                extremes_of(plane, points_on(y, height, plane->extent[0]), points_on(x, width, plane->extent[1]));
            paint(canvas, x, y, 1, 1, colour_of(scale, on.has_nan ? NAN : -on.low > on.high ? on.low : on.high));
        }
    }
}

static size_t row_of(const struct colour_scale *scale, double value, size_t height) {
    return MARGIN + (size_t)lround((1 - level_of(scale, value)) * (double)(height - 2 * MARGIN));
}

/* A stroke follows the values, and colour fills the space between it and zero. */
void draw_curve(struct canvas *canvas, size_t width, size_t height, const struct plane *plane,
                const struct colour_scale *scale) {
    const size_t zero = row_of(scale, 0, height);
    size_t last = 0;
    for (size_t x = 0; x < width; x++) {
        const struct span points = points_on(x, width, plane->extent[1]);
        const struct extremes on = extremes_of(plane, (struct span){0, 1}, points);
        if (on.has_nan) {
            paint(canvas, x, 0, 1, height, colour_of(scale, NAN));
            last = 0;
            continue;
        }
        size_t top = row_of(scale, on.high, height), bottom = row_of(scale, on.low, height);
        for (size_t y = top < zero ? top : zero; y <= bottom || y <= zero; y++) {
            const double level = 1 - (double)(y - MARGIN) / (double)(height - 2 * MARGIN);
            paint(canvas, x, y, 1, 1, colour_of(scale, value_at_level(scale, level)));
        }
        top = last && last < top ? last : top;
        bottom = last > bottom ? last : bottom;
        paint(canvas, x, top, 1, bottom - top + STROKE, ink);
        last = row_of(scale, plane_at(plane, 0, points.end - 1), height);
    }
}

static void draw_text(struct canvas *canvas, size_t x, size_t y, const char *text) {
    for (; *text; text++, x += GLYPH_PITCH) {
        const size_t glyph = strcspn(glyph_names, (const char[]){*text, '\0'});
        for (size_t row = 0; row < GLYPH_HEIGHT && glyph_names[glyph]; row++)
            for (size_t column = 0; column < GLYPH_WIDTH; column++)
                if (glyph_rows[row][glyph * GLYPH_WIDTH + column] == '#')
                    paint(canvas, x + column * DOT, y + row * DOT, DOT, DOT, ink);
    }
}

/* Four digits, or as many more as tell the ends apart and fit the narrowest legend. */
static int digits_for(const struct colour_scale *scale) {
    int digits = 4;
    while (digits < 8 && scale->low != scale->high &&
           strcmp(format_real(scale->low, false, digits).text, format_real(scale->high, false, digits).text) == 0)
        digits++;
    return digits;
}

void draw_legend(struct canvas *canvas, const struct colour_scale *scale) {
    const size_t length = canvas->width - 2 * MARGIN, top = canvas->height - LEGEND_HEIGHT + MARGIN;
    const size_t ticks = top + BAR_HEIGHT, labels = ticks + TICK_HEIGHT + MARGIN / 2;
    paint(canvas, MARGIN - 1, top - 1, length + 2, BAR_HEIGHT + 2, ink);
    for (size_t x = 0; x < length; x++)
        paint(canvas, MARGIN + x, top, 1, BAR_HEIGHT,
              colour_of(scale, value_at_level(scale, (double)x / (double)(length - 1))));
    const struct numeral low = format_real(scale->low, false, digits_for(scale));
    const struct numeral high = format_real(scale->high, false, digits_for(scale));
    const size_t low_end = MARGIN + strlen(low.text) * GLYPH_PITCH;
    const size_t high_start = MARGIN + length - strlen(high.text) * GLYPH_PITCH + DOT;
    draw_text(canvas, MARGIN, labels, low.text);
    draw_text(canvas, high_start, labels, high.text);
    if (!scale->diverging)
        return;
    const size_t zero = MARGIN + (size_t)lround(level_of(scale, 0) * (double)(length - 1));
    paint(canvas, zero, ticks, 1, TICK_HEIGHT + 1, ink);
    if (zero > low_end + 2 * GLYPH_PITCH && zero + 2 * GLYPH_PITCH < high_start)
        draw_text(canvas, zero - GLYPH_WIDTH * DOT / 2, labels, "0");
}
