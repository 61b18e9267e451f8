/* Init's connections. Each message is one packet, so init never waits for a client, and a client
 * that stops reading loses only its own replies. requests.h acts on what they send. */
#pragma once

#include "testbed/init/state.h"

/* Takes over a connected socket. When the client goes, its command is killed. */
lb_init_client *lb_init_server_add(lb_init_state *state, int fd);

/* Tells the client whose command this was, if there is one. */
void lb_init_server_command_ended(lb_init_state *state, pid_t pid, int wait_status);

/* Tells every client why the cluster is about to end. */
void lb_init_server_announce_failure(const lb_init_state *state, const lb_error *failure);
