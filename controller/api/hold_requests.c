/* The request with which a client keeps the network still while it measures. A hold ends with the
 * client's connection, so that a client that dies leaves nothing behind. */
#include "controller/api/requests.h"

typedef struct {
    bool bypass;
} hold_request;

static const lb_record_type hold_type =
    LB_RECORD_TYPE(hold_request, LB_FIELD(hold_request, bypass, .optional = true));

void lb_api_end_hold(lb_api_client *client)
{
    if (client->holds)
        lb_controller_hold(client->controller, -1, -client->bypasses);
    client->holds = client->bypasses = false;
}

static bool hold(lb_api_client *client, const void *decoded, lb_error *error)
{
    (void)error;
    bool bypass = ((const hold_request *)decoded)->bypass;
    lb_controller_hold(client->controller, !client->holds, bypass - client->bypasses);
    client->holds = true;
    client->bypasses = bypass;
    lb_api_reply(client, json_pack("{sb}", "ok", true));
    return true;
}

const lb_api_operation lb_op_plan_hold = {"plan-hold", &hold_type,
                                          "\"bypass\" must be true or false", hold};
