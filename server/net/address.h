/* Where the daemon listens, and its claim on a local socket's path. */
#ifndef NET_ADDRESS_H
#define NET_ADDRESS_H

#include "error.h"

struct address {
    char url[512];    /* with an absolute path, if local */
    const char *path; /* inside `url`; NULL unless local */
    char lock_path[520];
    int lock;    /* -1 until claimed */
    bool in_use; /* the claim failed because another daemon holds it */
};

gridd_status address_parse(struct address *address, const char *url, bool trust_network, struct error *error);

/* Makes sure that a local socket's path is free for this daemon alone, since nng replaces whatever is there. */
gridd_status address_claim(struct address *address, struct error *error);
void address_release(struct address *address);

#endif
