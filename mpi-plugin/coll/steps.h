/* Takes one rank through the steps of a plan. It leases their circuits, and exchanges their
 * messages through Open MPI's point-to-point layer, where profiles and traces see them.
 *
 * A lease only decides when a message is sent, and never what is sent. So a rank that is refused a
 * circuit, loses it or tires of waiting just goes on, and its messages take the tree. */
#pragma once

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"

#include "mpi-plugin/btl/leases.h"
#include "mpi-plugin/coll/cost_model.h"

#define LB_MAX_LOOKAHEAD 8 /* leases that a rank wants at a time */

/* The caller fills in the first six members. */
typedef struct {
    ompi_communicator_t *comm;
    const lb_btl_lease_calls *leases;
    lb_coll_resources resources;
    lb_coll_plan plan;
    uint32_t rank;   /* in the communicator */
    uint32_t number; /* counts the communicator's runs */

    lb_lease wanted[LB_MAX_LOOKAHEAD];
    size_t wanted_count;
    lb_time asked_at;
} lb_coll_run;

typedef struct {
    void *data;
    size_t count; /* 0 for no message */
    ompi_datatype_t *type;
} lb_coll_message;

/* Asks for the first circuits. What the caller does from here to the first exchange, and between
 * two exchanges, overlaps with a set-up. */
void lb_coll_begin(lb_coll_run *run);

/* For each step in which the rank has a partner, in order. Returns Open MPI's status. */
int lb_coll_exchange(lb_coll_run *run, size_t step, lb_coll_message out, lb_coll_message in);

/* Gives up all leases, also after an error. */
void lb_coll_end(lb_coll_run *run);
