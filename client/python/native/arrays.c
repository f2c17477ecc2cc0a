/* Making, moving and freeing resident arrays. */
#include "native.h"

struct handle *handle_new(PyObject *session) {
    struct handle *handle = (struct handle *)PyType_GenericAlloc(handle_type, 0);
    if (handle)
        handle->session = (struct session *)Py_NewRef(session);
    return handle;
}

static void destroy(PyObject *self) {
    struct handle *handle = (struct handle *)self;
    gridd_free(handle->session->g, handle->array);
    Py_DECREF(&handle->session->base);
    free_object(self);
}

static PyType_Slot slots[] = {SLOT(Py_tp_dealloc, destroy), {0}};

PyType_Spec handle_spec = {"gridd._native.Handle", sizeof(struct handle), 0, TYPE_FLAGS, slots};

PyObject *call_finish_with(struct call *call, gridd_array array) {
    struct session *session = call->session;
    struct handle *handle = call_end(call, gridd_connection_status(session->g)) ? handle_new(&session->base) : NULL;
    if (handle)
        handle->array = array;
    else
        gridd_free(session->g, array);
    return (PyObject *)handle;
}

int to_array(PyObject *object, void *array) {
    if (!Py_IS_TYPE(object, handle_type)) {
        PyErr_SetString(PyExc_TypeError, "expected the handle of an array");
        return 0;
    }
    *(gridd_array *)array = ((struct handle *)object)->array;
    return 1;
}

/* Too many axes are libgridd's to refuse. */
int to_shape(PyObject *tuple, void *shape) {
    gridd_shape *to = shape;
    *to = (gridd_shape){.rank = (int)PyTuple_Size(tuple)};
    for (int axis = 0; axis < to->rank && axis < GRIDD_MAX_RANK; axis++)
        to->extent[axis] = PyLong_AsLongLong(PyTuple_GetItem(tuple, axis));
    return !PyErr_Occurred();
}

PyObject *session_put(PyObject *self, PyObject *args) {
    struct call call;
    int dtype = 0;
    gridd_shape shape;
    Py_buffer data;
    if (!PyArg_ParseTuple(args, "y*(iO&)", &data, &dtype, to_shape, &shape))
        return NULL;
    gridd *g = NULL;
    if (gridd_array_bytes((gridd_dtype)dtype, &shape) > data.len)
        PyErr_SetString(PyExc_ValueError, "the data is smaller than its shape");
    else
        g = call_begin(&call, self);
    PyObject *handle = g ? call_finish_with(&call, gridd_put(g, data.buf, (gridd_dtype)dtype, shape)) : NULL;
    PyBuffer_Release(&data);
    return handle;
}

PyObject *session_zeros(PyObject *self, PyObject *args) {
    struct call call;
    int dtype = 0;
    gridd_shape shape;
    gridd *g = PyArg_ParseTuple(args, "(iO&)", &dtype, to_shape, &shape) ? call_begin(&call, self) : NULL;
    return g ? call_finish_with(&call, gridd_zeros(g, (gridd_dtype)dtype, shape)) : NULL;
}

static PyObject *transfer(PyObject *self, PyObject *args, bool fetches) {
    struct call call;
    gridd_array array;
    Py_buffer data;
    if (!PyArg_ParseTuple(args, fetches ? "O&w*" : "O&y*", to_array, &array, &data))
        return NULL;
    gridd *g = call_begin(&call, self);
    const size_t bytes = (size_t)data.len;
    PyObject *result = g ? call_finish(&call, fetches ? gridd_get(g, array, data.buf, bytes)
                                                      : unstick(g, gridd_set(g, array, data.buf, bytes)))
                         : NULL;
    PyBuffer_Release(&data);
    return result;
}

PyObject *session_get(PyObject *self, PyObject *args) {
    return transfer(self, args, true);
}

PyObject *session_set(PyObject *self, PyObject *args) {
    return transfer(self, args, false);
}

PyObject *session_describe(PyObject *self, PyObject *handle) {
    struct call call;
    gridd_array array;
    gridd_dtype dtype;
    gridd_shape shape;
    gridd *g = to_array(handle, &array) ? call_begin(&call, self) : NULL;
    if (!g || !call_end(&call, gridd_describe(g, array, &dtype, &shape)))
        return NULL;
    PyObject *extents = PyTuple_New(shape.rank);
    for (int axis = 0; extents && axis < shape.rank; axis++) {
        PyObject *extent = PyLong_FromLongLong(shape.extent[axis]);
        if (!extent || PyTuple_SetItem(extents, axis, extent) != 0)
            Py_CLEAR(extents);
    }
    return Py_BuildValue("iN", (int)dtype, extents);
}

PyObject *session_view(PyObject *self, PyObject *args) {
    struct call call;
    gridd_array array;
    long long first = 0, count = 0;
    gridd *g = PyArg_ParseTuple(args, "O&LL", to_array, &array, &first, &count) ? call_begin(&call, self) : NULL;
    return g ? call_finish_with(&call, gridd_view(g, array, first, count)) : NULL;
}

PyObject *session_reshape(PyObject *self, PyObject *args) {
    struct call call;
    gridd_array array;
    gridd_shape shape;
    gridd *g = PyArg_ParseTuple(args, "O&O&", to_array, &array, to_shape, &shape) ? call_begin(&call, self) : NULL;
    return g ? call_finish_with(&call, gridd_reshape(g, array, shape)) : NULL;
}

PyObject *session_copy_from(PyObject *self, PyObject *handle) {
    struct call call;
    gridd_array array;
    gridd *g = to_array(handle, &array) ? call_begin(&call, self) : NULL;
    return g ? call_finish_with(&call, gridd_copy_from(g, ((struct handle *)handle)->session->g, array)) : NULL;
}

PyObject *session_export(PyObject *self, PyObject *handle) {
    struct call call;
    gridd_array array;
    gridd_cuda_memory memory;
    gridd *g = to_array(handle, &array) ? call_begin(&call, self) : NULL;
    if (!g || !call_end(&call, gridd_export(g, array, &memory)))
        return NULL;
    return Py_BuildValue("y#y#", memory.ipc_handle, (Py_ssize_t)sizeof memory.ipc_handle, memory.device_uuid,
                         (Py_ssize_t)sizeof memory.device_uuid);
}
