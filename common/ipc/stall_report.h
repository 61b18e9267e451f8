/* Lets a stalled job be asked what its threads, relays and boards wait for.
 *
 * If LAMBDABED_WAITS names a folder, the timekeeper, each relay and each board listens there on a
 * Unix stream socket. It answers every connection with a few lines of text for people, and closes
 * it. Whoever may enter the folder may ask. Until someone does, a listener costs nothing but a
 * descriptor in its owner's event loop.
 *
 * A process that is killed leaves its socket behind, which then refuses connections. */
#pragma once

#include <stdio.h>
#include <sys/un.h>

#define LB_WAITS_VARIABLE "LAMBDABED_WAITS"

struct event_base;
typedef struct lb_waits_listener lb_waits_listener;

/* Writes one line for each thing that is outstanding. It is called from the loop, and must neither
 * block nor change anything. If it writes nothing, the answer is "waits for nothing". */
typedef void lb_waits_describe(void *context, FILE *out);

/* The socket replaces a dead one of that name. If the name's socket is alive, as when a process has
 * two transports, "-2" or a higher number is added. Returns NULL if the variable is not set, or
 * after a warning if it cannot listen: a job should not fail for lack of a debugging aid. */
lb_waits_listener *lb_waits_listen(struct event_base *loop, const char *name,
                                   lb_waits_describe *describe, void *context);

/* For the timekeeper, which has a loop of its own. The first gives the listening socket, or -1 as
 * the function above gives NULL. The second answers a connection and closes it. */
int lb_waits_open(const char *name, struct sockaddr_un *address);
void lb_waits_answer(int connection, lb_waits_describe *describe, void *context);

/* Removes the socket. Takes NULL. */
void lb_waits_close(lb_waits_listener *listener);
