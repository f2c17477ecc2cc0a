/* The daemon's loop: turns messages into sessions, answers and queued work, and decides when to stop. */
#ifndef NET_SERVICE_H
#define NET_SERVICE_H

#include "address.h"
#include "core/devices.h"

struct service_options {
    struct devices *devices;
    struct address *addresses;
    int address_count;
    double idle_exit_seconds; /* stop after this long without sessions; 0 for never */
    void (*on_ready)(void);
};

/* Serves until SIGTERM, SIGINT or the idle time, finishes what it accepted, and returns. */
gridd_status service_run(const struct service_options *options, struct error *error);

#endif
