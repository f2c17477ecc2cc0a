#include "files/npy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { CACHED_ELEMENTS = 4096 };

static outcome wrong_length(const char *path, size_t found, size_t wanted) {
    if (found < wanted)
        return fail("%s: truncated: its shape and dtype need %zu bytes of data, but it holds %zu", path, wanted, found);
    return fail("%s: trailing bytes follow the array's %zu; save one array to a file", path, wanted);
}

/* A regular file shows a wrong length before any memory is spent on it. A pipe shows it only when read. */
static outcome check_length(const char *path, FILE *file, size_t wanted) {
    struct stat about;
    if (fstat(fileno(file), &about) != 0 || !S_ISREG(about.st_mode))
        return DONE;
    const size_t found = (size_t)(about.st_size - ftello(file));
    return found == wanted ? DONE : wrong_length(path, found, wanted);
}

static outcome read_elements(const char *path, FILE *file, void *data, size_t wanted) {
    size_t found = fread(data, 1, wanted, file);
    if (found == wanted && getc(file) != EOF)
        found++;
    if (ferror(file))
        return fail("%s: %s", path, strerror(errno));
    return found == wanted ? DONE : wrong_length(path, found, wanted);
}

static void swap_bytes(struct host_array *array) {
    const size_t bytes = host_array_bytes(array);
    if (array->dtype == GRIDD_I32 || array->dtype == GRIDD_F32 || array->dtype == GRIDD_C64) {
        uint32_t *part = array->data;
        for (size_t i = 0; i < bytes / sizeof *part; i++)
            part[i] = __builtin_bswap32(part[i]);
    } else {
        uint64_t *part = array->data;
        for (size_t i = 0; i < bytes / sizeof *part; i++)
            part[i] = __builtin_bswap64(part[i]);
    }
}

/* A box of an array that is copied between two layouts; strides are in bytes. */
struct transposition {
    int rank;
    size_t element_bytes;
    size_t extent[GRIDD_MAX_RANK], from_stride[GRIDD_MAX_RANK], to_stride[GRIDD_MAX_RANK];
};

static void copy_box(const struct transposition *box, int axis, const char *from, char *to) {
    for (size_t i = 0; i < box->extent[axis]; i++, from += box->from_stride[axis], to += box->to_stride[axis]) {
        if (axis + 1 < box->rank)
            copy_box(box, axis + 1, from, to);
        else
            memcpy(to, from, box->element_bytes);
    }
}

/* Halves the longest axis until the box fits the cache, so that neither layout is walked against its grain. */
static void transpose(struct transposition *box, const char *from, char *to) {
    size_t elements = 1;
    int longest = 0;
    for (int axis = 0; axis < box->rank; axis++) {
        elements *= box->extent[axis];
        if (box->extent[axis] > box->extent[longest])
            longest = axis;
    }
    if (elements <= CACHED_ELEMENTS) {
        copy_box(box, 0, from, to);
        return;
    }
    const size_t whole = box->extent[longest];
    const size_t half = whole / 2;
    box->extent[longest] = half;
    transpose(box, from, to);
    box->extent[longest] = whole - half;
    transpose(box, from + half * box->from_stride[longest], to + half * box->to_stride[longest]);
    box->extent[longest] = whole;
}

static outcome fortran_to_c_order(const char *path, struct host_array *array) {
    struct transposition box = {.rank = array->shape.rank, .element_bytes = gridd_dtype_bytes(array->dtype)};
    size_t from_stride = box.element_bytes;
    size_t to_stride = host_array_bytes(array);
    for (int axis = 0; axis < box.rank; axis++) {
        box.extent[axis] = (size_t)array->shape.extent[axis];
        box.from_stride[axis] = from_stride;
        from_stride *= box.extent[axis];
        to_stride /= box.extent[axis];
        box.to_stride[axis] = to_stride;
    }
    char *from = array->data;
    const outcome result = allocate_host_array(path, array);
    if (result == DONE)
        transpose(&box, from, array->data);
    free(from);
    return result;
}

outcome read_npy(const char *path, FILE *file, struct host_array *array) {
    struct npy_header header;
    if (read_npy_header(path, file, &header) != DONE)
        return FAILED;
    *array = (struct host_array){header.dtype, header.shape, NULL};
    const size_t bytes = host_array_bytes(array);
    if (check_length(path, file, bytes) != DONE || allocate_host_array(path, array) != DONE ||
        read_elements(path, file, array->data, bytes) != DONE)
        return FAILED;
    if (header.swapped)
        swap_bytes(array);
    return header.fortran_order && header.shape.rank > 1 && bytes > 0 ? fortran_to_c_order(path, array) : DONE;
}

bool write_npy(FILE *file, const struct host_array *array) {
    const size_t bytes = host_array_bytes(array);
    return write_npy_header(file, array->dtype, &array->shape) && fwrite(array->data, 1, bytes, file) == bytes;
}
