/* A short visit to another network namespace. Sockets that are made there stay there. */
#pragma once

#include <stdbool.h>

/* Runs the function inside the namespace, of which `network` is a descriptor, and returns its
 * result. Only a process's main thread may call it. */
bool lb_in_network(int network, bool (*function)(void *context), void *context);
