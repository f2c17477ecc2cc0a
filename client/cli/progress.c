#include "progress.h"

#include "clock.h"
#include "interrupts.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { WIDEST_BAR = 30, WORDS_WIDTH = 36, USUAL_WIDTH = 80 };
static const double patience = 0.5, redraw_interval = 0.1;

static struct {
    const char *activity; /* NULL if nobody sees it */
    double start, next_drawing;
} stage;
static atomic_bool drawn;

bool progress_is_seen(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void begin_stage(const char *activity) {
    wipe_progress();
    stage.activity = progress_is_seen() ? activity : NULL;
    stage.start = clock_seconds();
    stage.next_drawing = stage.start + patience;
}

static void describe_rest(char *text, size_t size, double seconds) {
    if (seconds < 100)
        snprintf(text, size, "%.0f s left", ceil(seconds));
    else if (seconds < 6000)
        snprintf(text, size, "%.0f min left", seconds / 60);
    else if (seconds < 3.6e6)
        snprintf(text, size, "%.0f h left", seconds / 3600);
}

static void draw(double fraction, double elapsed) {
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return;
    struct winsize window;
    const int width = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : USUAL_WIDTH;
    char bar[WIDEST_BAR + 1] = "", rest[32] = "", line[128];
    const int cells = width - WORDS_WIDTH < WIDEST_BAR ? width - WORDS_WIDTH : WIDEST_BAR;
    for (int i = 0; i < cells; i++)
        bar[i] = i + 1 <= fraction * cells ? '#' : '.';
    if (fraction > 0)
        describe_rest(rest, sizeof rest, elapsed * (1 - fraction) / fraction);
    snprintf(line, sizeof line, "%s: %3.0f%% %s %s", stage.activity, floor(100 * fraction), bar, rest);
    drawn = true;
    fprintf(stderr, "\r%.*s\033[K", width - 1, line); /* a line that wrapped could not be redrawn */
}

bool show_progress(double fraction) {
    const double now = stage.activity ? clock_seconds() : 0;
    if (stage.activity && now >= stage.next_drawing) {
        draw(fmin(fmax(fraction, 0), 1), now - stage.start);
        stage.next_drawing = now + redraw_interval;
    }
    return !interrupt_is_waiting();
}

void wipe_progress(void) {
    static const char wipe[] = "\r\033[K";
    if (atomic_exchange(&drawn, false))
        (void)!write(STDERR_FILENO, wipe, sizeof wipe - 1);
}
