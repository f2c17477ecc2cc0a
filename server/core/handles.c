#include "session.h"

#include <stdlib.h>

static bool make_room(struct handles *handles) {
    if (handles->count < handles->capacity)
        return true;
    const size_t capacity = handles->capacity ? 2 * handles->capacity : 16;
    struct handle_entry *entries = realloc(handles->entries, capacity * sizeof *entries);
    if (!entries)
        return false;
    handles->entries = entries;
    handles->capacity = capacity;
    return true;
}

gridd_status handles_add(struct session *session, uint64_t handle, const struct handle_kind *kind, void *thing) {
    struct handles *handles = &session->handles;
    if (thing && handle > handles->last && make_room(handles)) {
        handles->entries[handles->count++] = (struct handle_entry){handle, kind, thing};
        handles->last = handle;
        return GRIDD_OK;
    }
    if (thing)
        kind->release(session, thing);
    if (handle > handles->last)
        return FAIL_FOR_HOST_MEMORY(&session->error);
    return FAIL(&session->error, GRIDD_ESTALE, "a new %s's handle must be above all earlier ones of its session",
                kind->noun);
}

static int compare_handles(const void *handle, const void *entry) {
    const uint64_t a = *(const uint64_t *)handle, b = ((const struct handle_entry *)entry)->handle;
    return (a > b) - (a < b);
}

static struct handle_entry *live_entry(const struct handles *handles, uint64_t handle) {
    struct handle_entry *entry =
        handles->count ? bsearch(&handle, handles->entries, handles->count, sizeof *entry, compare_handles) : NULL;
    return entry && entry->thing ? entry : NULL;
}

void *handles_find(struct session *session, uint64_t handle, const struct handle_kind *kind, const char *name) {
    const struct handle_entry *entry = live_entry(&session->handles, handle);
    if (entry && entry->kind == kind)
        return entry->thing;
    FAIL(&session->error, GRIDD_ESTALE,
         "the handle of %.100s is stale or foreign: the %s was freed, the call that was to make it failed or was "
         "skipped, or it belongs to another connection",
         name, kind->noun);
    return NULL;
}

void handles_free(struct session *session, uint64_t handle) {
    struct handles *handles = &session->handles;
    struct handle_entry *entry = live_entry(handles, handle);
    if (!entry)
        return;
    entry->kind->release(session, entry->thing);
    entry->thing = NULL;
    if (2 * ++handles->freed <= handles->count)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < handles->count; i++)
        if (handles->entries[i].thing)
            handles->entries[kept++] = handles->entries[i];
    handles->count = kept;
    handles->freed = 0;
}

void handles_free_all(struct session *session) {
    const struct handles *handles = &session->handles;
    for (size_t i = 0; i < handles->count; i++)
        if (handles->entries[i].thing)
            handles->entries[i].kind->release(session, handles->entries[i].thing);
    free(handles->entries);
    session->handles = (struct handles){0};
}
