/* The control API's server: it accepts clients, decodes each request by a table of operations, and
 * passes the controller's events on to the clients. docs/controller.md lists the requests.
 *
 * To add an operation, define it in the file of its subject, declare it in requests.h, and add it
 * to the table in api.c. */
#pragma once

#include "controller/controller.h"

typedef struct lb_api lb_api;

/* Takes over the listening socket, and becomes the controller's observer. For the last
 * parameter, see common/membership.h. */
lb_api *lb_api_new(struct event_base *base, int fd, lb_controller *controller, uid_t class_owner);
void lb_api_free(lb_api *api);
