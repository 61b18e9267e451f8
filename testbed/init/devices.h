/* Doing things to the network devices of a node, given a descriptor of its network namespace. */
#pragma once

#include <sys/types.h>

#include "testbed/words.h"

/* Runs the function inside the namespace, and returns its result. */
bool lb_in_network(int network, bool (*function)(void *context), void *context);

/* `ip` or `tc` at work on some lines, each with its newline. */
typedef struct {
    const char *program;
    pid_t pid; /* 0 if there were no lines */
    int complaints;
    int cause; /* of a failure to start */
} lb_batch;

/* Every batch that is started has to be finished, which waits for it. */
lb_batch lb_batch_start(int network, const char *program, const lb_words *lines);
bool lb_batch_finish(lb_batch batch, lb_error *error);

/* A packet socket for all frames that arrive on an interface, or -1. */
int lb_devices_listen(int network, const char *name, lb_error *error);

/* Makes a tap device that lasts as long as the descriptor returned, or gives -1. */
int lb_devices_add_tap(int network, const char *name, lb_error *error);
