/* The way into libgridd and back: the GIL, Ctrl-C and exceptions. */
#include "native.h"

static _Thread_local struct call *current;

void raise_failure(gridd_status status, const char *message) {
    const bool forked = gridd_connection_status(NULL) == GRIDD_ELOST;
    PyObject *errors = PyImport_ImportModule("gridd._errors");
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "error_for", "syi", gridd_status_name(status), message, forked) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
}

static PyObject *take_exception(void) {
    PyObject *type = NULL, *exception = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback)
        PyException_SetTraceback(exception, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return exception;
}

/* Takes over the reference. */
static void raise_again(PyObject *exception) {
    PyErr_Restore(Py_NewRef((PyObject *)Py_TYPE(exception)), exception, PyException_GetTraceback(exception));
}

/* Called with the GIL. The first interruption cancels. If the call still goes on, as the daemon is frozen or the
 * job cannot be split, the second gives up the connection. */
static void handle_signals(struct call *call, gridd *g) {
    PyObject *earlier = call->interruption;
    if (PyErr_CheckSignals() == 0)
        return;
    call->interruption = take_exception();
    Py_XDECREF(earlier);
    call->thread = PyEval_SaveThread();
    if (earlier)
        gridd_disconnect(g);
    else
        gridd_cancel(g);
    PyEval_RestoreThread(call->thread);
}

void check_signals_while_waiting(void *g) {
    struct call *call = current;
    if (PyThread_get_thread_ident() != call->session->main_thread)
        return;
    PyEval_RestoreThread(call->thread);
    handle_signals(call, g);
    call->thread = PyEval_SaveThread();
}

void call_begin_unchecked(struct call *call, struct session *session) {
    *call = (struct call){.session = session, .outer = current};
    current = call;
    call->thread = PyEval_SaveThread();
}

gridd *call_begin(struct call *call, PyObject *session) {
    if (((struct session *)session)->closed) {
        raise_failure(GRIDD_ELOST, "the connection is closed, and its arrays are gone; fetch them with numpy.asarray "
                                   "before it closes");
        return NULL;
    }
    call_begin_unchecked(call, (struct session *)session);
    return call->session->g;
}

bool call_end(struct call *call, gridd_status status) {
    gridd *g = call->session->g;
    char message[WIRE_MAX_TEXT]; /* a copy, as a signal's handler may use the connection */
    if (status != GRIDD_OK)
        (void)snprintf(message, sizeof message, "%s", gridd_message(g));
    PyEval_RestoreThread(call->thread);
    if (!call->interruption)
        handle_signals(call, g);
    if (call->interruption) { /* the cancellation is reported here, so that the next call starts afresh */
        call->thread = PyEval_SaveThread();
        gridd_wait(g, GRIDD_FOREVER);
        PyEval_RestoreThread(call->thread);
        raise_again(call->interruption);
    } else if (status != GRIDD_OK) {
        raise_failure(status, message);
    }
    current = call->outer;
    return !call->interruption && status == GRIDD_OK;
}

PyObject *call_finish(struct call *call, gridd_status status) {
    return call_end(call, status) ? Py_NewRef(Py_None) : NULL;
}

gridd_status unstick(gridd *g, gridd_status status) {
    return status == GRIDD_OK ? status : gridd_wait(g, GRIDD_FOREVER);
}
