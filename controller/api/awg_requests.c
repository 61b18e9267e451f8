/* The requests about the AWG's rings. Users show and change the rings, and a change gets its reply
 * once they have formed. Boards register, are sent each tuning, and report when it is done. */
#include "common/log.h"
#include "controller/api/requests.h"

#define HOST_HINT "\"host\" must be a host's name, such as \"h0\""

typedef struct {
    char *host;
} host_request;

static const lb_record_type host_type = LB_RECORD_TYPE(host_request, LB_FIELD(host_request, host));

static bool has_awg(const lb_api_client *client, lb_error *error)
{
    const lb_topology *topology = client->controller->topology;
    return topology->awg.node != LB_NO_NODE ||
           lb_bad_input(error, "%s has no AWG ring; add an 'awg' section to its file",
                        topology->name);
}

static bool find_awg_host(const lb_api_client *client, const char *name, uint32_t *host,
                          lb_error *error)
{
    return has_awg(client, error) &&
           lb_topology_host(client->controller->topology, name, host, error);
}

static bool show(lb_api_client *client, const void *request, lb_error *error)
{
    (void)request;
    if (!has_awg(client, error))
        return false;
    lb_api_reply(client, lb_awg_tuning_json(&client->controller->tuning));
    return true;
}

const lb_api_operation lb_op_awg = {.name = "awg", .run = show};

static bool change_to(lb_api_client *client, const lb_rings *rings, lb_error *error)
{
    if (!lb_awg_tuning_want(&client->controller->tuning, rings, error))
        return false;
    client->awaits = LB_AWAITS_RINGS;
    lb_controller_update_rings(client->controller);
    return true;
}

typedef struct {
    json_t *rings;
} tune_request;

static const lb_record_type tune_type = LB_RECORD_TYPE(tune_request, LB_FIELD(tune_request, rings));

static bool tune(lb_api_client *client, const void *decoded, lb_error *error)
{
    const tune_request *request = decoded;
    lb_rings rings = client->controller->tuning.rings;
    return has_awg(client, error) && lb_rings_set(&rings, request->rings, error) &&
           change_to(client, &rings, error);
}

const lb_api_operation lb_op_awg_tune = {"awg-tune", &tune_type, LB_RINGS_HINT, tune};

static bool leave(lb_api_client *client, const void *decoded, lb_error *error)
{
    const host_request *request = decoded;
    lb_rings rings = client->controller->tuning.rings;
    uint32_t host = 0;
    return find_awg_host(client, request->host, &host, error) &&
           lb_rings_leave(&rings, host, error) && change_to(client, &rings, error);
}

const lb_api_operation lb_op_awg_leave = {"awg-leave", &host_type, HOST_HINT, leave};

typedef struct {
    char *host, *after;
} join_request;

static const lb_record_type join_type = LB_RECORD_TYPE(
    join_request, LB_FIELD(join_request, host), LB_FIELD(join_request, after, .nullable = true));

static bool join(lb_api_client *client, const void *decoded, lb_error *error)
{
    const join_request *request = decoded;
    lb_rings rings = client->controller->tuning.rings;
    uint32_t host = 0;
    uint32_t after = LB_NO_NODE;
    return find_awg_host(client, request->host, &host, error) &&
           (!request->after || find_awg_host(client, request->after, &after, error)) &&
           lb_rings_join(&rings, host, after, error) && change_to(client, &rings, error);
}

const lb_api_operation lb_op_awg_join = {
    .name = "awg-join",
    .request = &join_type,
    .hint = HOST_HINT ", and \"after\" another or null",
    .run = join,
};

static bool register_board(lb_api_client *client, const void *decoded, lb_error *error)
{
    const host_request *request = decoded;
    lb_awg_tuning *tuning = &client->controller->tuning;
    if (client->board.registered)
        return lb_bad_input(error, "this connection is a board's already");
    if (!find_awg_host(client, request->host, &client->board.host, error))
        return false;
    lb_info("the board of h%u has connected", client->board.host);
    client->board.registered = true;
    client->board.epoch = tuning->epoch;
    tuning->boards[client->board.host].connections++;
    tuning->stale = true;
    lb_api_reply(client, NULL);
    lb_controller_update_rings(client->controller);
    return true;
}

const lb_api_operation lb_op_board = {"board", &host_type, HOST_HINT, register_board};

typedef struct {
    uint64_t epoch;
} settled_request;

static const lb_record_type settled_type =
    LB_RECORD_TYPE(settled_request, LB_FIELD(settled_request, epoch));

static bool note_settled(lb_api_client *client, const void *decoded, lb_error *error)
{
    const settled_request *request = decoded;
    if (!client->board.registered)
        return lb_bad_input(error, "only a board reports an epoch");
    client->controller->tuning.boards[client->board.host].settled = request->epoch;
    lb_api_reply(client, NULL);
    lb_controller_update_rings(client->controller);
    return true;
}

const lb_api_operation lb_op_board_settled = {
    .name = "board-settled",
    .request = &settled_type,
    .hint = "\"epoch\" must be that of a tuning",
    .run = note_settled,
};

/* A board gets every tuning, even if it is slow to read, because it has to learn of every host that
 * has been out of its ring. */
void lb_api_rings_updated(lb_api_client *client)
{
    const lb_awg_tuning *tuning = &client->controller->tuning;
    if (client->board.registered && client->board.epoch != tuning->epoch) {
        client->board.epoch = tuning->epoch;
        lb_ipc_connection_push(client->connection,
                               lb_awg_tuning_board_json(tuning, client->board.host));
    }
    if (client->awaits == LB_AWAITS_RINGS && lb_awg_tuning_is_settled(tuning))
        lb_api_reply(client, lb_awg_tuning_json(tuning));
}

void lb_api_unregister_board(lb_api_client *client)
{
    if (!client->board.registered)
        return;
    lb_info("the board of h%u has disconnected", client->board.host);
    client->controller->tuning.boards[client->board.host].connections--;
    lb_controller_update_rings(client->controller);
}
