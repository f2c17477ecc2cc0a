/* Reaching the daemon, and turning its failures into exit statuses. */
#ifndef GRIDCTL_SESSION_H
#define GRIDCTL_SESSION_H

#include "report.h"

#include <gridd/gridd.h>

/* The global options; NULL leaves the choice to the library. */
struct destination {
    const char *url;
    const char *device;
};

/* Sets `*g`, which the caller closes whatever the outcome. */
outcome open_session(const struct destination *destination, gridd **g);

/* The same, and says so if jobs will run on the CPU though nobody asked for that. */
outcome open_session_for_jobs(const struct destination *destination, gridd **g);

/* The outcome that the status of the latest call on `g` stands for. */
outcome check_call(gridd *g, gridd_status status);

#endif
