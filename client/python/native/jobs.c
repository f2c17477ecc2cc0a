/* Submitting jobs and programs. */
#include "native.h"

gridd_arg *job_add(struct job *job, PyObject *name, gridd_arg_kind kind) {
    const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
    if (text && job->count == WIRE_MAX_ARGS)
        PyErr_Format(PyExc_ValueError, "a job may have %d arguments", WIRE_MAX_ARGS);
    if (!text || job->count == WIRE_MAX_ARGS)
        return NULL;
    job->args[job->count] = gridd_arg_of(text, kind);
    return &job->args[job->count++];
}

static bool take_params(struct job *job, PyObject *params, PyObject *values) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(params); i++) {
        PyObject *value = PyTuple_GetItem(values, i);
        if (!value || !take_param(job, PyTuple_GetItem(params, i), value))
            return false;
    }
    return true;
}

/* None gives way to a new handle, which has no array yet. */
static bool take_arrays(struct job *job, PyObject *session, PyObject *arrays, gridd_arg_kind kind) {
    PyObject *name = NULL, *value = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(arrays, &position, &name, &value);) {
        gridd_arg *arg = job_add(job, name, kind);
        if (!arg || (value != Py_None && !to_array(value, &arg->array)))
            return false;
        if (value != Py_None)
            continue;
        PyObject *handle = (PyObject *)handle_new(session);
        const bool stored = handle && PyDict_SetItem(arrays, name, handle) == 0;
        Py_XDECREF(handle);
        if (!stored)
            return false;
    }
    return true;
}

static PyObject *submit(PyObject *session, const char *op, struct job *job, PyObject *outputs) {
    struct call call;
    const gridd_arg *output = job->args + job->count;
    gridd *g = take_arrays(job, session, outputs, GRIDD_ARG_OUTPUT) ? call_begin(&call, session) : NULL;
    if (!g)
        return NULL;
    const bool sent = call_end(&call, unstick(g, gridd_submit(g, op, job->args, job->count)));
    PyObject *handle = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(outputs, &position, NULL, &handle);)
        ((struct handle *)handle)->array = output++->array;
    return sent ? PyLong_FromUnsignedLongLong(job->kind) : NULL;
}

PyObject *session_submit(PyObject *self, PyObject *args) {
    struct job job; /* too large to clear for each */
    const char *op = NULL;
    PyObject *params = NULL, *values = NULL, *inputs = NULL, *outputs = NULL;
    if (!PyArg_ParseTuple(args, "sO!O!O!O!", &op, &PyTuple_Type, &params, &PyTuple_Type, &values, &PyDict_Type, &inputs,
                          &PyDict_Type, &outputs))
        return NULL;
    job.count = job.entry_count = 0;
    job.kind = 0xcbf29ce484222325U;
    job.kept = PyList_New(0);
    const bool taken =
        job.kept && take_params(&job, params, values) && take_arrays(&job, self, inputs, GRIDD_ARG_INPUT);
    PyObject *kind = taken ? submit(self, op, &job, outputs) : NULL;
    Py_XDECREF(job.kept);
    return kind;
}

PyObject *session_begin_program(PyObject *self, PyObject *Py_UNUSED(unused)) {
    struct call call;
    gridd *g = call_begin(&call, self);
    if (!g)
        return NULL;
    gridd_begin_program(g);
    return call_finish(&call, GRIDD_OK);
}

PyObject *session_end_program(PyObject *self, PyObject *Py_UNUSED(unused)) {
    struct call call;
    gridd *g = call_begin(&call, self);
    return g ? call_finish_with(&call, (gridd_array){gridd_end_program(g).handle}) : NULL;
}

PyObject *session_repeat(PyObject *self, PyObject *args) {
    struct call call;
    gridd_array program;
    long long count = 0;
    gridd *g = PyArg_ParseTuple(args, "O&L:repeat", to_array, &program, &count) ? call_begin(&call, self) : NULL;
    return g ? call_finish(&call, unstick(g, gridd_repeat(g, (gridd_program){program.handle}, count))) : NULL;
}
