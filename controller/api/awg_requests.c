/* The control API's requests about the AWG ring: users', and the boards' own. */
#include "controller/api/client.h"

static bool has_ring(const lb_caller *from, lb_error *error)
{
    const lb_topology *topology = from->controller->topology;
    return topology->awg.node != LB_NO_NODE ||
           lb_bad_input(error, "%s has no AWG ring; add an 'awg' section to its file",
                        topology->name);
}

bool lb_op_awg(lb_caller *from, const json_t *request, lb_error *error)
{
    (void)request;
    if (!has_ring(from, error))
        return false;
    lb_caller_reply(from, lb_awg_tuning_json(&from->controller->tuning), error);
    return true;
}

static bool change_to(lb_caller *from, const lb_rings *rings, lb_error *error)
{
    if (!lb_awg_tuning_want(&from->controller->tuning, rings, error))
        return false;
    from->awaits = LB_AWAITS_RINGS;
    lb_controller_update_rings(from->controller);
    return true;
}

bool lb_op_awg_tune(lb_caller *from, const json_t *request, lb_error *error)
{
    lb_rings rings = from->controller->tuning.rings;
    return has_ring(from, error) &&
           lb_rings_set(&rings, json_object_get(request, "rings"), error) &&
           change_to(from, &rings, error);
}

bool lb_op_awg_leave(lb_caller *from, const json_t *request, lb_error *error)
{
    lb_rings rings = from->controller->tuning.rings;
    uint32_t host = 0;
    return has_ring(from, error) && lb_caller_read_host(from, request, "host", &host, error) &&
           lb_rings_leave(&rings, host, error) && change_to(from, &rings, error);
}

bool lb_op_awg_join(lb_caller *from, const json_t *request, lb_error *error)
{
    lb_rings rings = from->controller->tuning.rings;
    uint32_t host = 0;
    uint32_t after = LB_NO_NODE;
    return has_ring(from, error) && lb_caller_read_host(from, request, "host", &host, error) &&
           (json_is_null(json_object_get(request, "after")) ||
            lb_caller_read_host(from, request, "after", &after, error)) &&
           lb_rings_join(&rings, host, after, error) && change_to(from, &rings, error);
}

bool lb_op_board(lb_caller *from, const json_t *request, lb_error *error)
{
    lb_awg_tuning *tuning = &from->controller->tuning;
    if (from->is_board)
        return lb_bad_input(error, "this connection is a board's already");
    if (!has_ring(from, error) || !lb_caller_read_host(from, request, "host", &from->host, error))
        return false;
    from->is_board = true;
    from->tuned = tuning->epoch;
    tuning->boards[from->host].connections++;
    tuning->stale = true;
    lb_ipc_connection_reply(from->client, NULL);
    lb_controller_update_rings(from->controller);
    return true;
}

bool lb_op_board_settled(lb_caller *from, const json_t *request, lb_error *error)
{
    if (!from->is_board)
        return lb_bad_input(error, "only a board reports an epoch");
    from->controller->tuning.boards[from->host].settled =
        (uint64_t)json_integer_value(json_object_get(request, "epoch"));
    lb_ipc_connection_reply(from->client, NULL);
    lb_controller_update_rings(from->controller);
    return true;
}

/* A board gets every tuning, for it must know of every host that has been out of its ring. */
void lb_caller_tell_rings(lb_caller *to)
{
    const lb_awg_tuning *tuning = &to->controller->tuning;
    if (to->is_board && to->tuned != tuning->epoch) {
        to->tuned = tuning->epoch;
        lb_ipc_connection_push(to->client, lb_awg_tuning_board_json(tuning, to->host));
    }
    if (to->awaits == LB_AWAITS_RINGS && lb_awg_tuning_is_settled(tuning))
        lb_caller_reply(to, lb_awg_tuning_json(tuning), NULL);
}

void lb_caller_drop_board(lb_caller *gone)
{
    if (!gone->is_board)
        return;
    gone->controller->tuning.boards[gone->host].connections--;
    lb_controller_update_rings(gone->controller);
}
