#include "controller/api/client.h"

#include "common/log.h"

void lb_api_reply(lb_api_client *client, json_t *reply)
{
    client->awaits = LB_AWAITS_NOTHING;
    lb_ipc_connection_reply(client->connection, reply);
}

void lb_api_refuse(lb_api_client *client, const lb_error *error)
{
    lb_debug("request failed: %s", error->text);
    client->awaits = LB_AWAITS_NOTHING;
    lb_ipc_connection_refuse(client->connection, error);
}
