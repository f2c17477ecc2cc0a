/* Host buffers, which NumPy sees through the buffer protocol. They stay mapped after their session is closed. */
#include "native.h"

struct buffer {
    PyObject base;
    struct session *session;
    void *memory;
    Py_ssize_t bytes;
};

PyObject *session_host_alloc(PyObject *self, PyObject *bytes) {
    struct call call;
    const Py_ssize_t size = PyLong_AsSsize_t(bytes);
    struct buffer *buffer = PyErr_Occurred() ? NULL : (struct buffer *)PyType_GenericAlloc(buffer_type, 0);
    if (!buffer)
        return NULL;
    buffer->session = (struct session *)Py_NewRef(self);
    buffer->bytes = size;
    gridd *g = call_begin(&call, self);
    if (g)
        buffer->memory = gridd_host_alloc(g, (size_t)size);
    if (g && call_end(&call, gridd_connection_status(g))) {
        if (buffer->memory)
            return &buffer->base;
        PyErr_Format(PyExc_MemoryError, "this process cannot get %zd bytes of memory", size);
    }
    Py_DECREF(&buffer->base);
    return NULL;
}

PyObject *session_is_shared(PyObject *self, PyObject *address) {
    const struct session *session = (struct session *)self;
    const void *data = PyLong_AsVoidPtr(address);
    return PyErr_Occurred() ? NULL : PyBool_FromLong(!session->closed && gridd_host_is_shared(session->g, data));
}

static int expose(PyObject *self, Py_buffer *view, int flags) {
    const struct buffer *buffer = (struct buffer *)self;
    return PyBuffer_FillInfo(view, self, buffer->memory, buffer->bytes, false, flags);
}

static void destroy(PyObject *self) {
    struct buffer *buffer = (struct buffer *)self;
    gridd_host_free(buffer->session->g, buffer->memory);
    Py_DECREF(&buffer->session->base);
    free_object(self);
}

static PyType_Slot slots[] = {SLOT(Py_tp_dealloc, destroy), SLOT(Py_bf_getbuffer, expose), {0}};

PyType_Spec buffer_spec = {"gridd._native.Buffer", sizeof(struct buffer), 0, TYPE_FLAGS, slots};
