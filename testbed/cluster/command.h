/* Runs a user's command in a cluster. The command is init's child, so this process stands in for it
 * until it ends: it forwards signals and terminal input, and takes on the exit status. */
#pragma once

#include "common/clock.h"
#include "common/signals.h"
#include "common/user.h"
#include "testbed/cluster/terminal.h"
#include "testbed/init/protocol.h"

typedef struct {
    int socket; /* to init */
    const lb_signals *signals;
    lb_time timeout;           /* 0 for none */
    const char *cluster;       /* whose progress is shown, or NULL */
    lb_terminal_kind terminal; /* how to connect it to our terminal, if we have one */
    bool shares_terminal;      /* the command is in our process group, and gets Ctrl-C itself */
} lb_command;

/* Starts argv on a host or the head node, with this process's environment, folder, limits and
 * descriptors, and waits for it. */
bool lb_command_run(const lb_command *command, const char *host, char *const *argv, lb_user user,
                    int *status, lb_error *error);

/* The parts of that, for a caller with a loop of its own. The socket becomes readable when the
 * command has ended. */
bool lb_command_start(int socket, const char *host, char *const *argv, lb_user user,
                      const lb_terminal *terminal, lb_error *error);
void lb_command_signal(int socket, int number);
bool lb_command_finish(int socket, int *status, lb_error *error);

/* Sends a request that is answered with an exit status, and passes signals on meanwhile. A command
 * that is told to end, other than by Ctrl-C, is killed if it lingers. */
bool lb_command_await(const lb_command *command, const lb_init_request *request, int *status,
                      lb_error *error);
