/* What a session's handles stand for. */
#ifndef CORE_HANDLES_H
#define CORE_HANDLES_H

#include "error.h"

struct session;

struct handle_kind {
    const char *noun;
    void (*release)(struct session *session, void *thing);
};

struct handle_entry {
    uint64_t handle;
    const struct handle_kind *kind;
    void *thing; /* NULL once freed */
};

/* Handles only rise, so appending keeps the entries sorted, whatever numbers a client picks. */
struct handles {
    struct handle_entry *entries;
    size_t count, freed, capacity;
    uint64_t last;
};

/* On failure, `thing` is released. It may be NULL if there was no memory for it. */
gridd_status handles_add(struct session *session, uint64_t handle, const struct handle_kind *kind, void *thing);

/* NULL, with the session's error set, if there is none of that kind. `name` is what the refusal calls it. */
void *handles_find(struct session *session, uint64_t handle, const struct handle_kind *kind, const char *name);

/* Does nothing if there is no such handle. */
void handles_free(struct session *session, uint64_t handle);
void handles_free_all(struct session *session);

#endif
