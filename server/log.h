/* One line on stderr, in one write. A client's text never goes here. */
#ifndef SERVER_LOG_H
#define SERVER_LOG_H

#include <stdio.h>

#define LOG(...) LOG_LINE(__VA_ARGS__, "\n")
#define LOG_LINE(format, ...) ((void)fprintf(stderr, "gridd: " format "%s", __VA_ARGS__))

#endif
