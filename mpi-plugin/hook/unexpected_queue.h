/* Lists the messages that have arrived at this rank and that no receive has matched. They wait in
 * the unexpected queues of ob1, whichever BTL has carried them. No call of Open MPI shows them
 * without taking them, and ob1's headers are not installed, so this module declares the layout of
 * its structures. It reads an object only if its class has the expected name and size. */
#pragma once

#include <stddef.h>

struct ompi_communicator_t;

typedef struct {
    struct ompi_communicator_t *comm;
    int source, tag; /* The source is a rank of that communicator. */
    size_t size;
} lb_unexpected_message;

/* Wraps a function of the PML. The caller puts the PML back when it is done. */
void lb_unexpected_queue_begin(void);

/* Goes by communicator and source, and then in the order of arrival. `visit` must not call MPI. */
void lb_unexpected_queue_visit(void (*visit)(void *context, lb_unexpected_message message),
                               void *context);
