#include "native.h"

PyTypeObject *session_type, *handle_type, *buffer_type;

void free_object(PyObject *object) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    PyObject_Free(object);
    Py_DECREF(type);
}

static PyMethodDef functions[] = {
    {"open_session", open_session, METH_VARARGS, NULL}, {"make_dlpack", make_dlpack, METH_VARARGS, NULL}, {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gridd._native", .m_size = -1,
                                 .m_methods = functions};

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type) {
    *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && add_type(module, &session_spec, &session_type) && add_type(module, &handle_spec, &handle_type) &&
        add_type(module, &buffer_spec, &buffer_type) &&
        PyModule_AddStringConstant(module, "version", gridd_version()) == 0 &&
        PyModule_AddIntConstant(module, "MAX_RANK", GRIDD_MAX_RANK) == 0)
        return module;
    Py_XDECREF(module);
    return NULL;
}
