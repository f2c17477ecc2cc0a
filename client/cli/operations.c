#include "operations.h"

#include "json_fields.h"
#include "nearest.h"
#include "operations_json.h"

#include <gridd/wire.h>

#include <stdlib.h>

static json_t *table;

const json_t *operations(void) {
    if (!table)
        table = need(json_loads(operations_json, 0, NULL));
    return table;
}

/* NULL if it would be a private one, which comes with gridctl and is not worth starting for a misspelt name. */
static const char *url_of_shared_daemon(const struct destination *destination) {
    const char *url = destination->url ? destination->url : getenv("GRIDD_URL");
    return url && *url ? url : getenv("SLURM_JOB_ID") ? NULL : WIRE_NODE_URL;
}

void look_for_operation(const char *name, const struct destination *destination) {
    static bool has_asked;
    const char *url = url_of_shared_daemon(destination);
    if (!name || known_name(name, operations()) || has_asked || !url)
        return;
    has_asked = true;
    gridd *g = gridd_connect_device(url, destination->device);
    char *text = NULL;
    json_t *theirs = gridd_query(g, "operations", &text) == GRIDD_OK ? json_loads(text, 0, NULL) : NULL, *operation;
    size_t i;
    json_array_foreach(theirs, i, operation) {
        if (!entry_named(table, text_field(operation, "name")))
            json_array_append(table, operation);
    }
    json_decref(theirs);
    free(text);
    gridd_close(g);
}
