/* Hands memory to another array library as a DLPack capsule, in the unversioned form that every consumer takes. */
#include "native.h"

static const char UNUSED_CAPSULE[] = "dltensor"; /* a consumer renames the capsule, and calls the deleter itself */

enum { DL_INT = 0, DL_FLOAT = 2, DL_COMPLEX = 5 };

/* Laid out as DLManagedTensor, up to `deleter`. */
struct tensor {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t number_kind, bits;
    uint16_t lanes;
    int64_t *extents, *strides;
    uint64_t byte_offset;
    PyObject *owner;
    void (*deleter)(struct tensor *tensor);

    gridd_shape shape;
    int64_t stride[GRIDD_MAX_RANK];
};

/* May come from any thread, and after Python has ended. */
static void delete_tensor(struct tensor *tensor) {
    if (Py_IsInitialized()) {
        const PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(tensor->owner);
        PyGILState_Release(state);
    }
    free(tensor);
}

static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, UNUSED_CAPSULE))
        delete_tensor(PyCapsule_GetPointer(capsule, UNUSED_CAPSULE));
}

PyObject *make_dlpack(PyObject *Py_UNUSED(module), PyObject *args) {
    struct tensor given = {.lanes = 1, .deleter = delete_tensor};
    PyObject *address = NULL;
    int dtype = 0;
    if (!PyArg_ParseTuple(args, "OO!(ii)(iO&)", &given.owner, &PyLong_Type, &address, &given.device_type,
                          &given.device_id, &dtype, to_shape, &given.shape))
        return NULL;
    if (gridd_array_bytes((gridd_dtype)dtype, &given.shape) < 0)
        return PyErr_Format(PyExc_ValueError, "no array has this layout");
    struct tensor *tensor = malloc(sizeof *tensor);
    if (!tensor)
        return PyErr_NoMemory();
    *tensor = given;
    tensor->data = PyLong_AsVoidPtr(address);
    tensor->rank = given.shape.rank;
    tensor->number_kind = dtype <= GRIDD_I64 ? DL_INT : dtype <= GRIDD_F64 ? DL_FLOAT : DL_COMPLEX;
    tensor->bits = (uint8_t)(8 * gridd_dtype_bytes((gridd_dtype)dtype));
    tensor->extents = tensor->shape.extent;
    tensor->strides = tensor->stride;
    int64_t stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        tensor->stride[axis] = stride;
        stride *= tensor->extents[axis];
    }
    Py_INCREF(tensor->owner);
    PyObject *capsule = PyCapsule_New(tensor, UNUSED_CAPSULE, destroy_capsule);
    if (!capsule)
        delete_tensor(tensor);
    return capsule;
}
