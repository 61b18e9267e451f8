/* The control API: serves the requests that docs/controller.md lists. */
#pragma once

#include "controller/controller.h"

typedef struct lb_api lb_api;

/* Takes over the listening socket, and becomes the network's observer. */
lb_api *lb_api_new(struct event_base *base, int fd, lb_controller *controller);
void lb_api_free(lb_api *api);
