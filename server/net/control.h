/* The commands that the loop answers at once, without queueing them behind jobs. */
#ifndef NET_CONTROL_H
#define NET_CONTROL_H

#include "client.h"
#include "service.h"

struct control {
    const struct service_options *options;
    struct transport *transport;
    const struct client *clients;
    bool stopping;
    double uptime_seconds;
};

/* Begins the exchange's reply, or sets its failure. A hello that succeeds sets `*exchange->client`.
 * Any command but hello and query must have a client. */
gridd_status control_answer(const struct control *control, struct exchange *exchange,
                            const struct wire_command *command);

#endif
