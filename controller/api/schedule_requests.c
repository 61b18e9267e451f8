/* The requests that set and list the schedule. A change gets its reply once it is complete. */
#include "controller/api/requests.h"

static bool list_schedule(lb_api_client *client, const void *request, lb_error *error)
{
    (void)request, (void)error;
    const lb_controller *controller = client->controller;
    json_t *reply =
        lb_schedule_summary_json(controller->topology, &controller->scheduling.notice.running);
    json_object_set_new(reply, "ok", json_true());
    lb_api_reply(client, reply);
    return true;
}

const lb_api_operation lb_op_schedule_list = {.name = "schedule-list", .run = list_schedule};

typedef struct {
    json_t *slice_ns, *matchings, *forwarding, *lengths, *threshold;
} set_request;

static const lb_record_type set_type = LB_RECORD_TYPE(
    set_request, LB_FIELD(set_request, slice_ns, .optional = true),
    LB_FIELD(set_request, matchings), LB_FIELD(set_request, forwarding, .optional = true),
    LB_FIELD(set_request, lengths, .optional = true),
    LB_FIELD(set_request, threshold, .optional = true));

void lb_api_schedule_changed(lb_api_client *client)
{
    if (client->awaits == LB_AWAITS_SCHEDULE &&
        lb_scheduling_is_settled(&client->controller->scheduling))
        list_schedule(client, NULL, NULL);
}

static bool set_schedule(lb_api_client *client, const void *decoded, lb_error *error)
{
    const set_request *request = decoded;
    json_t *schedule = json_pack("{sO* sO* sO* sO* sO*}", "slice_ns", request->slice_ns,
                                 "matchings", request->matchings, "forwarding", request->forwarding,
                                 "lengths", request->lengths, "threshold", request->threshold);
    bool begun = lb_controller_set_schedule(client->controller, schedule, error);
    json_decref(schedule);
    if (!begun)
        return false;
    client->awaits = LB_AWAITS_SCHEDULE;
    lb_api_schedule_changed(client);
    return true;
}

const lb_api_operation lb_op_schedule_set = {
    "schedule-set", &set_type, "\"matchings\" must list the pairs of hosts in each slice",
    set_schedule};

bool lb_api_has_yet_to_drain_schedule(const lb_api_client *client)
{
    const lb_api_subscription *rank = &client->subscription;
    const lb_scheduling *scheduling = &client->controller->scheduling;
    return rank->sent.routes && rank->drained_change != scheduling->changes &&
           lb_scheduling_drains(scheduling, rank->placement.hosts[rank->placement.rank]);
}
