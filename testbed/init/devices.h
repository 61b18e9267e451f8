/* Doing things to the network devices of a node, given a descriptor of its network namespace. */
#pragma once

#include "testbed/words.h"

/* Runs the function inside the namespace, and returns its result. */
bool lb_in_network(int network, bool (*function)(void *context), void *context);

/* Runs `ip` or `tc` on the lines, each with its newline, and waits for it. */
bool lb_devices_batch(int network, const char *program, const lb_words *lines, lb_error *error);

/* Makes a tap device that lasts as long as the descriptor returned, or gives -1. */
int lb_devices_add_tap(int network, const char *name, lb_error *error);
