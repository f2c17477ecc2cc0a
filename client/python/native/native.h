/* gridd._native: libgridd's calls, and objects that own what they make. Conversions and checks are left to Python;
 * _native.pyi has the signatures. */
#ifndef NATIVE_H
#define NATIVE_H

#include <Python.h>

#include <gridd/gridd.h>
#include <gridd/wire.h>

#include <stdio.h>
#include <stdlib.h>

/* Everything made on a connection refers to its session, so gridd_close comes last. */
struct session {
    PyObject base;
    gridd *g;
    unsigned long main_thread; /* the one where Python handles signals */
    bool closed;
};

/* An array or a program, which is freed with this object. */
struct handle {
    PyObject base;
    struct session *session;
    gridd_array array;
};

extern PyTypeObject *session_type, *handle_type, *buffer_type;

/* A slot holds a function as void *, which POSIX allows and ISO C does not. */
#define SLOT(name, function) {name, __extension__(void *)(function)}
enum { TYPE_FLAGS = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION };

void free_object(PyObject *object);

/* ---- calls.c ---- */

/* A stretch in libgridd, without the GIL. If a signal's handler raises meanwhile, the jobs are cancelled. */
struct call {
    struct session *session;
    struct call *outer; /* that was waiting when a handler made this one */
    PyThreadState *thread;
    PyObject *interruption;
};

/* NULL, with an exception, if the session is closed. */
gridd *call_begin(struct call *call, PyObject *session);
void call_begin_unchecked(struct call *call, struct session *session);
/* False, with an exception, if the status is a failure or the call was interrupted. */
bool call_end(struct call *call, gridd_status status);
/* The same, giving None. */
PyObject *call_finish(struct call *call, gridd_status status);
/* For a call that only queues: its failure sticks too, and is not to be raised twice. */
gridd_status unstick(gridd *g, gridd_status status);

void raise_failure(gridd_status status, const char *message);
void check_signals_while_waiting(void *g);

/* ---- session.c ---- */

extern PyType_Spec session_spec;
PyObject *open_session(PyObject *module, PyObject *args);

/* ---- arrays.c ---- */

extern PyType_Spec handle_spec;
struct handle *handle_new(PyObject *session);
/* Ends a call that has made `array`, and gives its owner. */
PyObject *call_finish_with(struct call *call, gridd_array array);
/* A converter for PyArg_ParseTuple's O&, to a gridd_array. */
int to_array(PyObject *object, void *array);

PyObject *session_put(PyObject *self, PyObject *args);
PyObject *session_zeros(PyObject *self, PyObject *args);
PyObject *session_get(PyObject *self, PyObject *args);
PyObject *session_set(PyObject *self, PyObject *args);
PyObject *session_describe(PyObject *self, PyObject *handle);
PyObject *session_view(PyObject *self, PyObject *args);
PyObject *session_reshape(PyObject *self, PyObject *args);
PyObject *session_copy_from(PyObject *self, PyObject *handle);
PyObject *session_export(PyObject *self, PyObject *handle);
int to_shape(PyObject *tuple, void *shape);

/* ---- jobs.c and params.c ---- */

enum { MAX_ENTRIES = 256 };

struct job {
    gridd_arg args[WIRE_MAX_ARGS];
    size_t count;
    union entry {
        int64_t integer;
        double real;
        const char *text;
    } entries[MAX_ENTRIES]; /* of the parameters that are short lists */
    size_t entry_count;
    PyObject *kept; /* a list of the other things that `args` point into */
    uint64_t kind;  /* a hash of what in the parameters decides if the job is accepted, and its outputs' layouts */
};

/* NULL with an exception. */
gridd_arg *job_add(struct job *job, PyObject *name, gridd_arg_kind kind);
/* Adds a parameter, unless it has its default. False with an exception. */
bool take_param(struct job *job, PyObject *param, PyObject *value);

PyObject *session_submit(PyObject *self, PyObject *args);
PyObject *session_begin_program(PyObject *self, PyObject *unused);
PyObject *session_end_program(PyObject *self, PyObject *unused);
PyObject *session_repeat(PyObject *self, PyObject *args);

/* ---- buffers.c ---- */

extern PyType_Spec buffer_spec;
PyObject *session_host_alloc(PyObject *self, PyObject *bytes);
PyObject *session_is_shared(PyObject *self, PyObject *address);

/* ---- dlpack.c ---- */

PyObject *make_dlpack(PyObject *module, PyObject *args);

#endif
