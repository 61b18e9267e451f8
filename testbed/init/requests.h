/* What init does for each request of testbed/init/protocol.h. */
#pragma once

#include "common/ipc/fd_message.h"
#include "testbed/init/state.h"

/* Carries out a request, and sends the reply if one is due now. The caller sends a failure. */
bool lb_init_handle(lb_init_client *client, const lb_fd_message *message, lb_error *error);

/* Sends the reply that was put off until the client's command had ended. */
void lb_init_reply_exit(const lb_init_client *client, int status);
