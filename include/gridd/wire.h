/* The protocol between libgridd and the daemon, and its codec. docs/protocol.md describes it. Not installed. */
#ifndef GRIDD_WIRE_H
#define GRIDD_WIRE_H

#include <gridd/types.h>

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers go on the wire as they lie in memory");

#define WIRE_NODE_URL "ipc:///run/gridd/gridd.sock"

enum {
    WIRE_MAGIC = 0x44495247, /* "GRID" */
    WIRE_VERSION = 1,
    WIRE_HEADER_BYTES = 8,
    WIRE_REPLY_HEADER_BYTES = WIRE_HEADER_BYTES + 1,
    WIRE_CHUNK_BYTES = 1 << 20,          /* of array data in one command */
    WIRE_SHARED_CHUNK_BYTES = 128 << 20, /* that one command moves to or from shared memory */
    WIRE_MESSAGE_BYTES = 2 << 20,        /* the most in one message */
    WIRE_WINDOW = 32,                    /* messages that a client may have unanswered */
    WIRE_MAX_ARGS = 64,
    WIRE_TOKEN_BYTES = 16,
    WIRE_MAX_TEXT = 1024, /* bytes, with the closing zero */
    WIRE_EXIT_IN_USE = 3  /* gridd's exit status when another daemon holds its socket */
};

/* The id of a reply that answers no request: a heartbeat, or why the session has ended. Requests have higher ones. */
#define WIRE_NOTICE_ID 0x80000000U

enum wire_code {
    /* Alone in their message, and answered at once. */
    WIRE_HELLO = 1,
    WIRE_QUERY = 2,
    WIRE_CANCEL = 3,
    WIRE_PROGRESS = 4,
    WIRE_PING = 5,
    WIRE_CANCEL_SESSION = 6,
    WIRE_END_SESSION = 7,
    WIRE_STOP = 8,
    /* Queued. */
    WIRE_CREATE = 16,
    WIRE_WRITE = 17,
    WIRE_FREE = 18,
    WIRE_JOB = 19,
    WIRE_FAIL = 20,
    WIRE_RESUME = 21,
    WIRE_WAIT = 22,
    WIRE_RECORD = 23,
    WIRE_SEAL = 24,
    WIRE_REPEAT = 25,
    WIRE_UPLOAD = 26,
    WIRE_DOWNLOAD = 27,
    WIRE_UNMAP = 28,
    WIRE_TAKE = 29,
    WIRE_VIEW = 30,
    WIRE_RESHAPE = 31,
    /* Queued questions: last in their message, whose reply carries the answer. */
    WIRE_READ = 64,
    WIRE_DESCRIBE = 65,
    WIRE_TIMES = 66,
    WIRE_FETCH = 67,
    WIRE_EXPORT = 68,
    WIRE_OFFER = 69
};

enum { WIRE_TIMED = 1, WIRE_WHOLE = 2, WIRE_RECORDED = 4, WIRE_AWAITED = 8, WIRE_NOW = 16 }; /* a command's flags */
enum { WIRE_OUTPUT_NEW = 1 };                                                                /* an argument's */

/* The fields that a command may have, in the order that they travel. */
enum {
    WIRE_HAS_HANDLE = 1,
    WIRE_HAS_NUMBER = 2,
    WIRE_HAS_STATUS = 4,
    WIRE_HAS_TEXT = 8,
    WIRE_HAS_LAYOUT = 16,
    WIRE_HAS_SPAN = 32,
    WIRE_HAS_PLACE = 64,
    WIRE_HAS_TOKEN = 128,
    WIRE_HAS_CHUNK = 256,
    WIRE_HAS_ARGS = 512,
    WIRE_HAS_RANGE = 1024,
    WIRE_HAS_SHAPE = 2048
};

struct wire_form {
    bool known;
    unsigned fields, flags;
};

static inline struct wire_form wire_form_of(enum wire_code code, uint8_t flags) {
    enum { SPAN = WIRE_HAS_HANDLE | WIRE_HAS_SPAN, SHARED = SPAN | WIRE_HAS_PLACE, MOVE = WIRE_TIMED | WIRE_WHOLE };
    static const struct wire_form forms[] = {
        [WIRE_HELLO] = {true, WIRE_HAS_NUMBER | WIRE_HAS_TEXT, 0},
        [WIRE_QUERY] = {true, WIRE_HAS_TEXT, 0},
        [WIRE_CANCEL] = {true, WIRE_HAS_NUMBER, 0},
        [WIRE_PROGRESS] = {true, 0, 0},
        [WIRE_PING] = {true, 0, 0},
        [WIRE_CANCEL_SESSION] = {true, WIRE_HAS_NUMBER, 0},
        [WIRE_END_SESSION] = {true, WIRE_HAS_NUMBER, 0},
        [WIRE_STOP] = {true, 0, WIRE_NOW},
        [WIRE_CREATE] = {true, WIRE_HAS_HANDLE | WIRE_HAS_LAYOUT, 0},
        [WIRE_WRITE] = {true, SPAN | WIRE_HAS_CHUNK, MOVE},
        [WIRE_FREE] = {true, WIRE_HAS_HANDLE, 0},
        [WIRE_JOB] = {true, WIRE_HAS_TEXT | WIRE_HAS_ARGS, WIRE_TIMED | WIRE_RECORDED},
        [WIRE_FAIL] = {true, WIRE_HAS_STATUS | WIRE_HAS_TEXT, 0},
        [WIRE_RESUME] = {true, 0, 0},
        [WIRE_WAIT] = {true, 0, 0},
        [WIRE_RECORD] = {true, WIRE_HAS_HANDLE, 0},
        [WIRE_SEAL] = {true, WIRE_HAS_HANDLE | WIRE_HAS_NUMBER, 0},
        [WIRE_REPEAT] = {true, WIRE_HAS_HANDLE | WIRE_HAS_NUMBER, WIRE_TIMED},
        [WIRE_UPLOAD] = {true, SHARED, MOVE | WIRE_AWAITED},
        [WIRE_DOWNLOAD] = {true, SHARED, MOVE},
        [WIRE_UNMAP] = {true, WIRE_HAS_NUMBER, 0},
        [WIRE_TAKE] = {true, WIRE_HAS_HANDLE | WIRE_HAS_TOKEN, 0},
        [WIRE_VIEW] = {true, WIRE_HAS_HANDLE | WIRE_HAS_NUMBER | WIRE_HAS_RANGE, 0},
        [WIRE_RESHAPE] = {true, WIRE_HAS_HANDLE | WIRE_HAS_NUMBER | WIRE_HAS_SHAPE, 0},
        [WIRE_READ] = {true, SPAN, MOVE},
        [WIRE_DESCRIBE] = {true, WIRE_HAS_HANDLE, 0},
        [WIRE_TIMES] = {true, 0, 0},
        [WIRE_FETCH] = {true, SHARED, MOVE},
        [WIRE_EXPORT] = {true, WIRE_HAS_HANDLE, 0},
        [WIRE_OFFER] = {true, WIRE_HAS_HANDLE | WIRE_HAS_NUMBER, 0},
    };
    struct wire_form form = forms[(size_t)code < sizeof forms / sizeof *forms ? code : 0];
    if (flags & form.flags & WIRE_RECORDED)
        form.fields |= WIRE_HAS_HANDLE;
    return form;
}

/* One chunk of a transfer. Every chunk names the whole transfer, so a bad one is refused before any byte moves. */
struct wire_span {
    uint64_t offset, bytes;
    uint64_t chunk_start; /* from `offset` */
    uint32_t chunk_bytes;
};

/* A decoded command or argument points into its message. */
struct wire_command {
    enum wire_code code;
    uint8_t flags;
    uint64_t handle;
    uint64_t number;  /* a count, a command's or session's number, a region to unmap, a second handle, or rank + 1 */
    const char *text; /* the device, topic, operation or failure */
    gridd_status status;
    gridd_dtype dtype;
    gridd_shape shape;
    int64_t first, count; /* of a view */
    struct wire_span span;
    uint64_t region, region_offset; /* where in shared memory the chunk lies */
    const void *data;               /* a written chunk; a job's encoded arguments; a token */
    uint32_t data_bytes;
};

struct wire_arg {
    const char *name;
    gridd_arg_kind kind;
    uint8_t flags;
    uint64_t handle;
    uint8_t rank;
    uint32_t extent[2];
    /* Packed and unaligned. Truth values are 8-byte integers. Texts follow each other, except for wire_put_arg, which
     * takes an array of pointers. */
    const void *values;
};

static inline bool wire_is_control(enum wire_code code) {
    return code < WIRE_CREATE;
}

static inline bool wire_is_question(enum wire_code code) {
    return code >= WIRE_READ;
}

static inline bool wire_is_job(enum wire_code code) {
    return code == WIRE_JOB || code == WIRE_REPEAT;
}

/* Takes as long whatever they hold, as tokens are secrets. */
static inline bool wire_same_token(const uint8_t *a, const uint8_t *b) {
    unsigned difference = 0;
    for (int i = 0; i < WIRE_TOKEN_BYTES; i++)
        difference |= a[i] ^ b[i];
    return difference == 0;
}

static inline uint64_t wire_value_count(const struct wire_arg *arg) {
    return (uint64_t)(arg->rank > 0 ? arg->extent[0] : 1) * (arg->rank > 1 ? arg->extent[1] : 1);
}

static inline size_t wire_number_bytes(gridd_arg_kind kind) {
    return kind == GRIDD_ARG_COMPLEX ? 16 : 8;
}

/* ---- Encoding ---- */

/* With no `bytes` it only measures, so encode twice: to learn the size, then into a buffer of that size. */
struct wire_writer {
    uint8_t *bytes;
    size_t used;
};

static inline void wire_put(struct wire_writer *out, const void *data, size_t bytes) {
    if (out->bytes && bytes)
        memcpy(out->bytes + out->used, data, bytes);
    out->used += bytes;
}

static inline void wire_put_integer(struct wire_writer *out, uint64_t value, size_t bytes) {
    wire_put(out, &value, bytes);
}

static inline void wire_put_text(struct wire_writer *out, const char *text) {
    wire_put(out, text, strlen(text) + 1);
}

static inline void wire_put_header(struct wire_writer *out) {
    wire_put_integer(out, WIRE_MAGIC, 4);
    wire_put_integer(out, WIRE_VERSION, 4);
}

static inline void wire_put_shape(struct wire_writer *out, const gridd_shape *shape) {
    wire_put_integer(out, (uint64_t)shape->rank, 1);
    wire_put(out, shape->extent, (size_t)shape->rank * sizeof(int64_t));
}

static inline void wire_put_layout(struct wire_writer *out, gridd_dtype dtype, const gridd_shape *shape) {
    wire_put_integer(out, dtype, 1);
    wire_put_shape(out, shape);
}

static inline void wire_put_arg(struct wire_writer *out, const struct wire_arg *arg) {
    wire_put_text(out, arg->name);
    wire_put_integer(out, arg->kind, 1);
    wire_put_integer(out, arg->flags, 1);
    if (arg->kind == GRIDD_ARG_INPUT || arg->kind == GRIDD_ARG_OUTPUT) {
        wire_put_integer(out, arg->handle, 8);
        return;
    }
    wire_put_integer(out, arg->rank, 1);
    wire_put(out, arg->extent, arg->rank * sizeof(uint32_t));
    if (arg->kind != GRIDD_ARG_TEXT) {
        wire_put(out, arg->values, wire_value_count(arg) * wire_number_bytes(arg->kind));
        return;
    }
    for (uint64_t i = 0; i < wire_value_count(arg); i++)
        wire_put_text(out, ((const char *const *)arg->values)[i]);
}

static inline void wire_put_command(struct wire_writer *out, const struct wire_command *command) {
    const unsigned fields = wire_form_of(command->code, command->flags).fields;
    wire_put_integer(out, command->code, 1);
    wire_put_integer(out, command->flags, 1);
    if (fields & WIRE_HAS_HANDLE)
        wire_put_integer(out, command->handle, 8);
    if (fields & WIRE_HAS_NUMBER)
        wire_put_integer(out, command->number, 8);
    if (fields & WIRE_HAS_STATUS)
        wire_put_integer(out, command->status, 1);
    if (fields & WIRE_HAS_TEXT)
        wire_put_text(out, command->text);
    if (fields & WIRE_HAS_LAYOUT)
        wire_put_layout(out, command->dtype, &command->shape);
    if (fields & WIRE_HAS_SPAN) {
        wire_put_integer(out, command->span.offset, 8);
        wire_put_integer(out, command->span.bytes, 8);
        wire_put_integer(out, command->span.chunk_start, 8);
        wire_put_integer(out, command->span.chunk_bytes, 4);
    }
    if (fields & WIRE_HAS_PLACE) {
        wire_put_integer(out, command->region, 8);
        wire_put_integer(out, command->region_offset, 8);
    }
    if (fields & WIRE_HAS_TOKEN)
        wire_put(out, command->data, WIRE_TOKEN_BYTES);
    if (fields & WIRE_HAS_CHUNK)
        wire_put(out, command->data, command->span.chunk_bytes);
    if (fields & WIRE_HAS_ARGS) {
        wire_put_integer(out, command->data_bytes, 4);
        wire_put(out, command->data, command->data_bytes);
    }
    if (fields & WIRE_HAS_RANGE) {
        wire_put_integer(out, (uint64_t)command->first, 8);
        wire_put_integer(out, (uint64_t)command->count, 8);
    }
    if (fields & WIRE_HAS_SHAPE)
        wire_put_shape(out, &command->shape);
}

/* ---- Decoding ---- */

/* The first fault sticks, and from then on everything reads as zero or empty: check `fault` once, at the end. */
struct wire_reader {
    const uint8_t *at;
    size_t left;
    const char *fault;
};

static inline void wire_require(struct wire_reader *in, bool holds, const char *fault) {
    if (holds || in->fault)
        return;
    in->fault = fault;
    in->left = 0;
}

static inline const void *wire_take(struct wire_reader *in, size_t bytes) {
    wire_require(in, bytes <= in->left, "it ends too early");
    if (in->fault)
        return NULL;
    const uint8_t *taken = in->at;
    in->at += bytes;
    in->left -= bytes;
    return taken;
}

static inline uint64_t wire_take_integer(struct wire_reader *in, size_t bytes) {
    uint64_t value = 0;
    const void *from = wire_take(in, bytes);
    if (from)
        memcpy(&value, from, bytes);
    return value;
}

static inline const char *wire_take_text(struct wire_reader *in) {
    const size_t length = in->left ? strnlen((const char *)in->at, in->left) : 0;
    wire_require(in, length < WIRE_MAX_TEXT, "a text is too long");
    const char *text = wire_take(in, length + 1);
    return text ? text : "";
}

/* Gives the sender's version of the protocol. */
static inline uint32_t wire_take_header(struct wire_reader *in) {
    wire_require(in, wire_take_integer(in, 4) == WIRE_MAGIC, "it does not begin with GRID");
    return (uint32_t)wire_take_integer(in, 4);
}

static inline void wire_take_shape(struct wire_reader *in, gridd_shape *shape) {
    *shape = (gridd_shape){.rank = (int)wire_take_integer(in, 1)};
    wire_require(in, shape->rank <= GRIDD_MAX_RANK, "a shape has too many axes");
    for (int axis = 0; axis < shape->rank && !in->fault; axis++) {
        shape->extent[axis] = (int64_t)wire_take_integer(in, 8);
        wire_require(in, shape->extent[axis] >= 0, "a shape has a negative extent");
    }
}

static inline void wire_take_layout(struct wire_reader *in, gridd_dtype *dtype, gridd_shape *shape) {
    *dtype = (gridd_dtype)wire_take_integer(in, 1);
    wire_require(in, gridd_dtype_bytes(*dtype) != 0, "a dtype is unknown");
    wire_take_shape(in, shape);
}

static inline void wire_take_arg(struct wire_reader *in, struct wire_arg *arg) {
    *arg = (struct wire_arg){.name = wire_take_text(in)};
    arg->kind = (gridd_arg_kind)wire_take_integer(in, 1);
    arg->flags = (uint8_t)wire_take_integer(in, 1);
    wire_require(in, arg->kind >= GRIDD_ARG_INPUT && arg->kind <= GRIDD_ARG_TEXT, "an argument's kind is unknown");
    wire_require(in, arg->flags <= (arg->kind == GRIDD_ARG_OUTPUT ? WIRE_OUTPUT_NEW : 0), "a flag is unknown");
    if (arg->kind == GRIDD_ARG_INPUT || arg->kind == GRIDD_ARG_OUTPUT) {
        arg->handle = wire_take_integer(in, 8);
        return;
    }
    arg->rank = (uint8_t)wire_take_integer(in, 1);
    wire_require(in, arg->rank <= 2, "a parameter has more than two axes");
    for (int axis = 0; axis < arg->rank && !in->fault; axis++)
        arg->extent[axis] = (uint32_t)wire_take_integer(in, 4);
    const uint64_t count = wire_value_count(arg);
    wire_require(in, count <= in->left, "it ends too early");
    arg->values = in->at;
    if (arg->kind != GRIDD_ARG_TEXT)
        wire_take(in, count * wire_number_bytes(arg->kind));
    for (uint64_t i = 0; arg->kind == GRIDD_ARG_TEXT && i < count && !in->fault; i++)
        wire_take_text(in);
}

static inline void wire_take_span(struct wire_reader *in, struct wire_span *span, uint32_t largest_chunk) {
    span->offset = wire_take_integer(in, 8);
    span->bytes = wire_take_integer(in, 8);
    span->chunk_start = wire_take_integer(in, 8);
    span->chunk_bytes = (uint32_t)wire_take_integer(in, 4);
    wire_require(in, span->chunk_bytes <= largest_chunk, "a chunk is too large");
    wire_require(in, span->chunk_start <= span->bytes && span->chunk_bytes <= span->bytes - span->chunk_start,
                 "a chunk lies outside its transfer");
}

/* wire_take_command leaves this out, as a command is decoded again when its turn comes. */
static inline void wire_check_args(struct wire_reader *in, const struct wire_command *job) {
    struct wire_reader args = {job->data, job->data ? job->data_bytes : 0, NULL};
    for (int count = 1; args.left; count++) {
        struct wire_arg arg;
        wire_take_arg(&args, &arg);
        wire_require(&args, count <= WIRE_MAX_ARGS, "a job has too many arguments");
    }
    wire_require(in, !args.fault, args.fault);
}

static inline void wire_take_command(struct wire_reader *in, struct wire_command *command) {
    *command = (struct wire_command){.code = (enum wire_code)wire_take_integer(in, 1), .text = ""};
    command->flags = (uint8_t)wire_take_integer(in, 1);
    const struct wire_form form = wire_form_of(command->code, command->flags);
    wire_require(in, form.known, "a command is unknown");
    wire_require(in, (command->flags & ~form.flags) == 0, "a flag is unknown");
    if (form.fields & WIRE_HAS_HANDLE)
        command->handle = wire_take_integer(in, 8);
    if (form.fields & WIRE_HAS_NUMBER)
        command->number = wire_take_integer(in, 8);
    if (form.fields & WIRE_HAS_STATUS) {
        command->status = (gridd_status)wire_take_integer(in, 1);
        wire_require(in, command->status != GRIDD_OK, "a failure has no status");
    }
    if (form.fields & WIRE_HAS_TEXT)
        command->text = wire_take_text(in);
    if (form.fields & WIRE_HAS_LAYOUT)
        wire_take_layout(in, &command->dtype, &command->shape);
    if (form.fields & WIRE_HAS_SPAN)
        wire_take_span(in, &command->span, form.fields & WIRE_HAS_PLACE ? WIRE_SHARED_CHUNK_BYTES : WIRE_CHUNK_BYTES);
    if (form.fields & WIRE_HAS_PLACE) {
        command->region = wire_take_integer(in, 8);
        command->region_offset = wire_take_integer(in, 8);
    }
    if (form.fields & WIRE_HAS_TOKEN)
        command->data = wire_take(in, WIRE_TOKEN_BYTES);
    if (form.fields & WIRE_HAS_CHUNK)
        command->data = wire_take(in, command->span.chunk_bytes);
    if (form.fields & WIRE_HAS_ARGS) {
        command->data_bytes = (uint32_t)wire_take_integer(in, 4);
        command->data = wire_take(in, command->data_bytes);
    }
    if (form.fields & WIRE_HAS_RANGE) {
        command->first = (int64_t)wire_take_integer(in, 8);
        command->count = (int64_t)wire_take_integer(in, 8);
    }
    if (form.fields & WIRE_HAS_SHAPE)
        wire_take_shape(in, &command->shape);
}

#endif
