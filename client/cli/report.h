/* How gridctl ends, and how it tells the user why. */
#ifndef GRIDCTL_REPORT_H
#define GRIDCTL_REPORT_H

#include <stddef.h>

/* The exit statuses. A function that returns one other than DONE has already printed the cause. */
typedef enum outcome { DONE = 0, FAILED = 1, WRONG_USAGE = 2, NO_DAEMON = 3 } outcome;

/* Prints one line on stderr. Control characters, as in a file's name, cannot reach the terminal. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Until it is called with NULL, say hands `printer` the bare text instead of printing it. */
void redirect_messages(void (*printer)(const char *text));

#define fail(...) (say(__VA_ARGS__), FAILED)
#define wrong_usage(...) (say(__VA_ARGS__), WRONG_USAGE)

/* Passes a small allocation through, or ends the program if it failed. Arrays get a message of their own instead. */
void *need(void *allocation) __attribute__((returns_nonnull));

/* Formats into a new string, which the caller frees. */
char *new_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

#endif
