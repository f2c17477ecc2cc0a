#include "control.h"
#include "messages.h"
#include "ops/op.h"
#include "status.h"

#include <stdlib.h>

static gridd_status greet(const struct control *control, struct exchange *exchange, const char *wanted) {
    struct request *request = &exchange->request;
    struct devices *devices = control->options->devices;
    struct device *device = NULL;
    if (*exchange->client)
        return FAIL(&request->failure, GRIDD_EPROTOCOL, "this connection has said hello before");
    if (control->stopping)
        return FAIL(&request->failure, GRIDD_ESHUTDOWN,
                    "the daemon is stopping and takes no new sessions; connect again later");
    TRY(devices_pick(devices, wanted, &device, &request->failure));
    TRY(reply_begin(request, sizeof device->name + sizeof devices->gpu_absent + WIRE_TOKEN_BYTES, &exchange->reply));
    struct client *client = client_open(control->transport, exchange->pipe, device, &devices->pinned);
    if (!client)
        return FAIL_FOR_HOST_MEMORY(&request->failure);
    *exchange->client = client;
    wire_put_text(&request->answer, device->name);
    wire_put_text(&request->answer, wanted[0] ? "" : devices->gpu_absent);
    wire_put(&request->answer, client->token, sizeof client->token);
    return GRIDD_OK;
}

static gridd_status answer_query(const struct control *control, struct exchange *exchange, const char *topic) {
    struct request *request = &exchange->request;
    char *json = NULL;
    if (strcmp(topic, "status") == 0)
        json = status_json(control, *exchange->client);
    else if (strcmp(topic, "operations") == 0)
        json = op_table_json();
    else
        return FAIL(&request->failure, GRIDD_EINVAL, "unknown topic '%.100s'; there are: status, operations", topic);
    if (!json)
        return FAIL_FOR_HOST_MEMORY(&request->failure);
    const gridd_status status = reply_begin(request, strlen(json), &exchange->reply);
    if (status == GRIDD_OK)
        wire_put(&request->answer, json, strlen(json));
    free(json);
    return status;
}

static gridd_status tell_progress(const struct session *session, struct exchange *exchange) {
    const uint64_t jobs = session->jobs_through; /* first, so that the fraction is never an earlier job's */
    const double fraction = session->job_fraction;
    TRY(reply_begin(&exchange->request, sizeof jobs + sizeof fraction, &exchange->reply));
    wire_put(&exchange->request.answer, &jobs, sizeof jobs);
    wire_put(&exchange->request.answer, &fraction, sizeof fraction);
    return GRIDD_OK;
}

gridd_status control_answer(const struct control *control, struct exchange *exchange,
                            const struct wire_command *command) {
    if (command->code == WIRE_HELLO)
        return greet(control, exchange, command->text);
    if (command->code == WIRE_QUERY)
        return answer_query(control, exchange, command->text);
    struct session *session = (*exchange->client)->session;
    if (command->code == WIRE_PROGRESS)
        return tell_progress(session, exchange);
    if (command->number > session->cancelled_through)
        session->cancelled_through = command->number;
    return reply_begin(&exchange->request, 0, &exchange->reply);
}
