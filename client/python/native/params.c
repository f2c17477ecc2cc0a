/* A job's parameters. The usual forms are read here, as NumPy would take longer than the job; Python turns any other
 * into one of them. The daemon judges the values. */
#include "native.h"

#include <math.h>
#include <string.h>

/* The fields of gridd._table.Param. */
enum { NAME, DEFAULT, IS_CONTINUOUS, IS_ONE_COMPLEX };

static void mix(struct job *job, const void *data, size_t bytes) { /* FNV-1a */
    for (size_t i = 0; i < bytes; i++)
        job->kind = (job->kind ^ ((const unsigned char *)data)[i]) * 0x100000001b3U;
}

static void mix_text(struct job *job, const char *text) {
    mix(job, text, strlen(text) + 1);
}

/* Of a coefficient only what may get a job refused, so that a job is no news just because that changes. */
static void mix_param(struct job *job, const gridd_arg *arg, bool is_continuous) {
    mix_text(job, arg->name);
    if (arg->rank == 0 && arg->kind == GRIDD_ARG_TEXT) {
        mix_text(job, arg->data);
    } else if (arg->rank == 0 && is_continuous && arg->kind != GRIDD_ARG_BOOL) {
        const double re = arg->number[0] + (double)arg->integer, im = arg->number[1];
        mix(job, (bool[]){re == 0, re > 0, im == 0, isfinite(re) && isfinite(im)}, 4 * sizeof(bool));
    } else {
        const size_t count = arg->rank == 0 ? 0 : arg->extent[0] * (arg->rank == 2 ? arg->extent[1] : 1);
        mix(job, (uint8_t[]){(uint8_t)arg->kind, (uint8_t)arg->rank}, 2);
        mix(job, arg->rank ? (const void *)arg->extent : arg->number, sizeof arg->number);
        mix(job, &arg->integer, sizeof arg->integer);
        for (size_t i = 0; arg->kind == GRIDD_ARG_TEXT && i < count; i++)
            mix_text(job, ((const char *const *)arg->data)[i]);
        if (arg->kind != GRIDD_ARG_TEXT)
            mix(job, arg->data, count * wire_number_bytes(arg->kind));
    }
}

/* The readers below give false for a form that is not theirs, perhaps with an exception. */

static bool read_scalar(PyObject *value, gridd_arg *arg) {
    int overflow = 0;
    if (PyFloat_Check(value)) {
        *arg = gridd_arg_real(arg->name, PyFloat_AsDouble(value));
    } else if (PyBool_Check(value)) {
        *arg = gridd_arg_bool(arg->name, value == Py_True);
    } else if (PyLong_Check(value)) {
        *arg = gridd_arg_int(arg->name, PyLong_AsLongLongAndOverflow(value, &overflow));
    } else if (PyUnicode_Check(value)) {
        arg->kind = GRIDD_ARG_TEXT;
        return PyArg_Parse(value, "s", &arg->data);
    } else if (PyComplex_Check(value)) {
        *arg = gridd_arg_real(arg->name, PyComplex_RealAsDouble(value));
        arg->kind = GRIDD_ARG_COMPLEX;
        arg->number[1] = PyComplex_ImagAsDouble(value);
    } else {
        return false;
    }
    return !overflow;
}

static bool is_sequence(PyObject *value) {
    return PyList_Check(value) || PyTuple_Check(value);
}

static PyObject *item(PyObject *sequence, size_t i) {
    return (PyList_Check(sequence) ? PyList_GetItem : PyTuple_GetItem)(sequence, (Py_ssize_t)i);
}

static size_t length_of(PyObject *sequence) {
    return (size_t)(PyList_Check(sequence) ? PyList_Size : PyTuple_Size)(sequence);
}

/* Integers turn into reals if a real is among them. */
static bool add_entry(struct job *job, PyObject *value, gridd_arg *list) {
    union entry *first = (union entry *)list->data, *next = job->entries + job->entry_count;
    gridd_arg one = gridd_arg_of(list->name, GRIDD_ARG_ABSENT);
    if (job->entry_count == MAX_ENTRIES || !read_scalar(value, &one))
        return false;
    if (list->kind == GRIDD_ARG_INT && one.kind == GRIDD_ARG_REAL)
        for (union entry *entry = first; entry < next; entry++)
            entry->real = (double)entry->integer;
    if (next == first || (list->kind == GRIDD_ARG_INT && one.kind == GRIDD_ARG_REAL))
        list->kind = one.kind;
    if (list->kind == GRIDD_ARG_REAL && (one.kind == GRIDD_ARG_REAL || one.kind == GRIDD_ARG_INT))
        next->real = one.kind == GRIDD_ARG_REAL ? one.number[0] : (double)one.integer;
    else if (list->kind == GRIDD_ARG_INT && one.kind == GRIDD_ARG_INT)
        next->integer = one.integer;
    else if (list->kind == GRIDD_ARG_TEXT && one.kind == GRIDD_ARG_TEXT && PyList_Append(job->kept, value) == 0)
        next->text = one.data;
    else
        return false;
    job->entry_count++;
    return true;
}

static bool read_sequence(struct job *job, PyObject *value, gridd_arg *arg) {
    const size_t rows = is_sequence(value) ? length_of(value) : 0;
    if (rows == 0)
        return false;
    const bool is_table = is_sequence(item(value, 0));
    const size_t columns = is_table ? length_of(item(value, 0)) : 0;
    *arg = gridd_arg_table(arg->name, GRIDD_ARG_REAL, job->entries + job->entry_count, rows, columns);
    arg->rank = is_table ? 2 : 1;
    for (size_t i = 0; i < rows; i++) {
        PyObject *row = item(value, i);
        if (is_table ? !is_sequence(row) || length_of(row) != columns : !add_entry(job, row, arg))
            return false;
        for (size_t j = 0; j < columns; j++)
            if (!add_entry(job, item(row, j), arg))
                return false;
    }
    return true;
}

static gridd_arg_kind kind_of(const Py_buffer *view) {
    if (strcmp(view->format, "d") == 0)
        return GRIDD_ARG_REAL;
    if (strcmp(view->format, "Zd") == 0)
        return GRIDD_ARG_COMPLEX;
    return strcmp(view->format, "l") == 0 || strcmp(view->format, "q") == 0 ? GRIDD_ARG_INT : GRIDD_ARG_ABSENT;
}

/* A copy, so that the job and its kind agree whatever other threads do. */
static bool read_buffer(struct job *job, PyObject *value, gridd_arg *arg) {
    Py_buffer view;
    if (!PyObject_CheckBuffer(value) || PyObject_GetBuffer(value, &view, PyBUF_FORMAT | PyBUF_C_CONTIGUOUS) != 0)
        return false;
    const gridd_arg_kind kind = view.ndim == 1 || view.ndim == 2 ? kind_of(&view) : GRIDD_ARG_ABSENT;
    PyObject *copy = kind == GRIDD_ARG_ABSENT ? NULL : PyBytes_FromStringAndSize(view.buf, view.len);
    const bool done = copy && PyList_Append(job->kept, copy) == 0;
    if (done) {
        *arg = gridd_arg_table(arg->name, kind, PyBytes_AsString(copy), (size_t)view.shape[0],
                               view.ndim == 2 ? (size_t)view.shape[1] : 0);
        arg->rank = view.ndim;
    }
    Py_XDECREF(copy);
    PyBuffer_Release(&view);
    return done;
}

static bool read_value(struct job *job, PyObject *value, gridd_arg *arg) {
    const size_t entry_count = job->entry_count;
    if (read_scalar(value, arg) ||
        (!PyErr_Occurred() && (is_sequence(value) ? read_sequence : read_buffer)(job, value, arg)))
        return true;
    PyErr_Clear();
    job->entry_count = entry_count;
    return false;
}

static bool refuse(const gridd_arg *arg, const char *why) {
    char message[300];
    (void)snprintf(message, sizeof message, "%.100s %s", arg->name, why);
    raise_failure(GRIDD_EINVAL, message);
    return false;
}

static bool read_simplified(struct job *job, PyObject *param, PyObject *value, gridd_arg *arg) {
    PyObject *simple = PyObject_CallMethod(param, "simplify", "(O)", value);
    bool done = simple && PyList_Append(job->kept, simple) == 0;
    done = done && (read_value(job, simple, arg) || refuse(arg, "has too many words, or one that is no plain text"));
    Py_XDECREF(simple);
    return done;
}

bool take_param(struct job *job, PyObject *param, PyObject *value) {
    PyObject *fallback = PyTuple_GetItem(param, DEFAULT);
    if (!fallback)
        return false;
    if (value == Py_None || (Py_TYPE(value) == Py_TYPE(fallback) && PyObject_RichCompareBool(value, fallback, Py_EQ)))
        return true;
    gridd_arg *arg = job_add(job, PyTuple_GetItem(param, NAME), GRIDD_ARG_ABSENT);
    if (!arg || !(read_value(job, value, arg) || read_simplified(job, param, value, arg)))
        return false;
    /* The daemon would take the coefficients of two bands for [re, im], which only a list may mean. */
    if (arg->rank > 0 && !is_sequence(value) && PyTuple_GetItem(param, IS_ONE_COMPLEX) == Py_True)
        return refuse(arg, "is an array; it must be one number. For one for each grid, multiply by an array of "
                           "shape (n, 1, 1, 1)");
    mix_param(job, arg, PyTuple_GetItem(param, IS_CONTINUOUS) == Py_True);
    return true;
}
