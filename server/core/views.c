/* Arrays that share the memory of another: a range of its first axis, or all of it in another shape. */
#include "arrays.h"
#include "ops/words.h"

#include <inttypes.h>

static gridd_status slice(struct session *session, const struct wire_command *command, struct resident *of) {
    gridd_shape shape = of->array.shape;
    const int64_t first = command->first, count = command->count;
    if (shape.rank == 0)
        return FAIL(&session->error, GRIDD_EINVAL, "an array without axes has no range to view; reshape it first");
    if (first < 0 || count < 0 || first > shape.extent[0] || count > shape.extent[0] - first)
        return FAIL(&session->error, GRIDD_EINVAL,
                    "a view of %" PRId64 " entries from number %" PRId64
                    " does not lie within the first axis of an array of shape %s",
                    count, first, shape_words(&shape).text);
    const size_t offset = first ? of->array.bytes / (size_t)shape.extent[0] * (size_t)first : 0;
    shape.extent[0] = count;
    return array_create_view(session, command->handle, of, offset, &shape);
}

static gridd_status reshape(struct session *session, const struct wire_command *command, struct resident *of) {
    if (gridd_array_bytes(of->array.dtype, &command->shape) != (int64_t)of->array.bytes)
        return FAIL(&session->error, GRIDD_EINVAL,
                    "an array of shape %s cannot take the shape %s; the numbers of elements must agree",
                    shape_words(&of->array.shape).text, shape_words(&command->shape).text);
    return array_create_view(session, command->handle, of, 0, &command->shape);
}

gridd_status session_view(struct session *session, const struct wire_command *command) {
    struct resident *of = NULL;
    TRY(array_find(session, command->number, "the array to view", WRITES, &of));
    return command->code == WIRE_VIEW ? slice(session, command, of) : reshape(session, command, of);
}
