#include "arrays.h"
#include "ops/words.h"
#include "pace.h"

#include <stdlib.h>

/* Beside a job on blocks up to this size, even the pool's two calls count. */
enum { LARGEST_SPARE = 1 << 20 };

static void release(struct session *session, enum lane lane, void *memory, size_t bytes) {
    if (!memory)
        return;
    session->lanes.kernels->release(&session->lanes.call[lane], memory, bytes);
    lanes_note_work(&session->lanes, lane);
}

void memory_return_spares(struct session *session) {
    for (int i = 0; i < session->spare_count; i++)
        release(session, LANE_WORK, session->spares[i].memory, session->spares[i].bytes);
    session->spare_count = 0;
}

static gridd_status allocate(struct session *session, enum lane lane, size_t bytes, void **memory) {
    struct lanes *lanes = &session->lanes;
    for (int i = 0; lane == LANE_WORK && i < session->spare_count; i++) {
        if (session->spares[i].bytes != bytes)
            continue;
        *memory = session->spares[i].memory;
        session->spares[i] = session->spares[--session->spare_count];
        return GRIDD_OK;
    }
    gridd_status status = lanes->kernels->allocate(&lanes->call[lane], bytes, memory);
    if (status == GRIDD_ENOMEM) { /* the other lanes may be about to free some */
        memory_return_spares(session);
        for (enum lane other = LANE_WORK; other < LANE_COUNT; other++)
            TRY(lanes->kernels->finish(&lanes->call[other]));
        status = lanes->kernels->allocate(&lanes->call[lane], bytes, memory);
    }
    lanes_note_work(lanes, lane);
    return status;
}

gridd_status memory_take(struct session *session, enum lane lane, size_t bytes, void **memory) {
    struct device *device = session->device;
    *memory = NULL;
    if (bytes == 0)
        return GRIDD_OK;
    const size_t total = device->backend->memory_bytes;
    size_t used = device->bytes_in_use;
    do {
        if (bytes > total - used)
            return FAIL(&session->error, GRIDD_ENOMEM,
                        "an array of %s is too large for %s, where %s of %s is free; free arrays or split the job",
                        size_words(bytes).text, device->name, size_words(total - used).text, size_words(total).text);
    } while (!atomic_compare_exchange_weak(&device->bytes_in_use, &used, used + bytes));

    const gridd_status status = allocate(session, lane, bytes, memory);
    if (status == GRIDD_OK) {
        session->bytes_in_use += bytes;
        return GRIDD_OK;
    }
    device->bytes_in_use -= bytes;
    if (status != GRIDD_ENOMEM)
        return status;
    const struct error cause = session->error;
    return FAIL(&session->error, GRIDD_ENOMEM,
                "an array of %s is too large for what is free on %s (%.120s); free arrays or split the job",
                size_words(bytes).text, device->name, cause.message);
}

void memory_return(struct session *session, enum lane lane, void *memory, size_t bytes) {
    session->device->bytes_in_use -= bytes;
    session->bytes_in_use -= bytes;
    if (!memory || lane != LANE_WORK || bytes > LARGEST_SPARE) {
        release(session, lane, memory, bytes);
        return;
    }
    if (session->spare_count == SPARE_BLOCKS)
        memory_return_spares(session);
    session->spares[session->spare_count++] = (struct spare_block){memory, bytes};
}

/* It goes on the lane that used it last, as any other would be held up until that one is done with it. */
static void free_storage(struct session *session, struct storage *storage) {
    const enum lane lane = storage->uses.last;
    (void)lanes_order(&session->lanes, lane, &storage->uses, WRITES); /* a dead device shows at the next wait */
    if (storage->exported)
        session->lanes.kernels->release_exported(&session->lanes.call[lane], storage->data);
    memory_return(session, lane, storage->exported ? NULL : storage->data, storage->bytes);
    free(storage);
}

void array_let_go(struct session *session, struct resident *array) {
    if (--array->holders > 0)
        return;
    *(array->previous ? &array->previous->next : &array->storage->arrays) = array->next;
    if (array->next)
        array->next->previous = array->previous;
    if (!array->storage->arrays)
        free_storage(session, array->storage);
    session->device->arrays--;
    session->arrays--;
    free(array);
}

static void release_handle(struct session *session, void *array) {
    array_let_go(session, array);
}

static const struct handle_kind array_kind = {"array", release_handle};

static void locate(struct resident *array) {
    array->array.data = array->array.bytes ? array->storage->data + array->offset : NULL;
}

/* `array` has its layout, storage and offset. */
static gridd_status add(struct session *session, uint64_t handle, struct resident *array) {
    array->array.bytes = (size_t)gridd_array_bytes(array->array.dtype, &array->array.shape);
    array->holders = 1;
    locate(array);
    array->next = array->storage->arrays;
    if (array->next)
        array->next->previous = array;
    array->storage->arrays = array;
    session->device->arrays++;
    session->arrays++;
    return handles_add(session, handle, &array_kind, array);
}

gridd_status array_create(struct session *session, enum lane lane, uint64_t handle, gridd_dtype dtype,
                          const gridd_shape *shape, struct resident **array) {
    const int64_t bytes = gridd_array_bytes(dtype, shape);
    if (bytes < 0)
        return FAIL(&session->error, GRIDD_ETOOLARGE, "an array of shape %s is too large: its size overflows 64 bits",
                    shape_words(shape).text);
    struct resident *made = malloc(sizeof *made);
    struct storage *storage = malloc(sizeof *storage);
    void *data = NULL;
    const gridd_status status =
        made && storage ? memory_take(session, lane, (size_t)bytes, &data) : FAIL_FOR_HOST_MEMORY(&session->error);
    if (status != GRIDD_OK) {
        free(made);
        free(storage);
        return status;
    }
    *storage = (struct storage){.data = data, .bytes = (size_t)bytes};
    *made = (struct resident){.array = {.dtype = dtype, .shape = *shape}, .storage = storage};
    array_note(session, lane, made, WRITES);
    TRY(add(session, handle, made));
    *array = made;
    return GRIDD_OK;
}

gridd_status array_create_view(struct session *session, uint64_t handle, struct resident *of, size_t offset,
                               const gridd_shape *shape) {
    struct resident *view = malloc(sizeof *view);
    if (!view)
        return FAIL_FOR_HOST_MEMORY(&session->error);
    *view = (struct resident){
        .array = {.dtype = of->array.dtype, .shape = *shape}, .storage = of->storage, .offset = of->offset + offset};
    return add(session, handle, view);
}

static struct byte_range range_of(const struct resident *array) {
    return (struct byte_range){array->offset, array->offset + array->array.bytes};
}

bool array_is_spoiled(const struct resident *array) {
    return damage_touches(&array->storage->damage, range_of(array));
}

void array_set_spoiled(struct resident *array, bool spoiled) {
    damage_set(&array->storage->damage, range_of(array), spoiled);
}

gridd_status array_check_readable(struct session *session, const struct resident *array, const char *name) {
    if (!array_is_spoiled(array))
        return GRIDD_OK;
    return FAIL(&session->error, GRIDD_ESTALE,
                "%.100s cannot be read: a job or upload stopped while writing it; overwrite it whole", name);
}

gridd_status array_find(struct session *session, uint64_t handle, const char *name, enum access access,
                        struct resident **array) {
    *array = handles_find(session, handle, &array_kind, name);
    if (!*array)
        return GRIDD_ESTALE;
    return access == READS ? array_check_readable(session, *array, name) : GRIDD_OK;
}

gridd_status array_claim(struct session *session, enum lane lane, struct resident *array, enum access access) {
    struct lanes *lanes = &session->lanes;
    struct storage *storage = array->storage;
    const size_t undefined = storage->bytes - storage->defined_bytes;
    TRY(lanes_order(lanes, lane, &storage->uses, undefined ? WRITES : access));
    if (!undefined)
        return GRIDD_OK;
    const gridd_dtype dtype = array->array.dtype;
    TRY(lanes->kernels->fill(&lanes->call[lane], storage->data + storage->defined_bytes, dtype,
                             (int64_t)(undefined / gridd_dtype_bytes(dtype)), (union element){.f64 = {0, 0}}));
    storage->defined_bytes = storage->bytes;
    lanes_note(lanes, lane, &storage->uses, WRITES);
    return GRIDD_OK;
}

void array_note(struct session *session, enum lane lane, struct resident *array, enum access access) {
    lanes_note(&session->lanes, lane, &array->storage->uses, access);
    if (access == WRITES)
        array->storage->version = ++session->writes;
}

gridd_status array_export(struct session *session, struct resident *array) {
    const struct backend_calls *kernels = session->lanes.kernels;
    struct kernel_call *call = &session->lanes.call[LANE_WORK];
    struct storage *storage = array->storage;
    if (!kernels->allocate_exported)
        return FAIL(call->error, GRIDD_EINVAL, "only a GPU's arrays can be exported, and this one is on %s",
                    session->device->name);
    if (array->offset > 0)
        return FAIL(call->error, GRIDD_EINVAL,
                    "a view that begins inside its array cannot be exported; export that array and add the offset");
    if (storage->exported)
        return pace_await_all(session);
    if (storage->offers > 0)
        return FAIL(call->error, GRIDD_EINVAL, "the array is being copied to another session; export it afterwards");
    TRY(array_claim(session, LANE_WORK, array, WRITES));
    void *block = NULL;
    TRY(kernels->allocate_exported(call, storage->bytes, &block, &storage->exported_as));
    gridd_status status = storage->bytes ? kernels->copy(call, block, storage->data, storage->bytes) : GRIDD_OK;
    lanes_note(&session->lanes, LANE_WORK, &storage->uses, WRITES);
    if (status == GRIDD_OK)
        status = pace_await_all(session);
    if (status != GRIDD_OK) {
        kernels->release_exported(call, block);
        return status;
    }
    release(session, LANE_WORK, storage->data, storage->bytes);
    storage->data = block;
    storage->exported = true;
    for (struct resident *moved = storage->arrays; moved; moved = moved->next)
        locate(moved);
    session->arrays_moved++;
    return GRIDD_OK;
}
