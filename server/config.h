/* The daemon's command line. */
#ifndef SERVER_CONFIG_H
#define SERVER_CONFIG_H

#include "kernels.h"
#include "net/address.h"

enum { MAX_ADDRESSES = 16 };

struct config {
    struct address addresses[MAX_ADDRESSES];
    int address_count;
    const char *devices;
    enum kernel_level level;
    size_t max_pinned_bytes;
    double idle_exit_seconds;
    bool detach, help, version;
};

extern const char config_usage[];

gridd_status config_parse(struct config *config, int argc, char **argv, struct error *error);

#endif
