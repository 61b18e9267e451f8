/* The coll component "lambda" on one communicator. For each broadcast, allreduce, allgather and
 * all-to-all it decides between a plan over leased circuits and Open MPI's own module, `tuned`.
 *
 * All ranks must decide alike. So a decision rests only on what MPI requires to be the same on all
 * of them, such as a message's size in bytes, and on what they have agreed by a small allreduce.
 * They agree on the network once, and on the free ports and budget before each use of circuits. */
#pragma once

#include "ompi_config.h"

#include "ompi/mca/coll/coll.h"

#include "mpi-plugin/btl/leases.h"

mca_coll_base_module_t *lb_coll_module_new(const lb_btl_lease_calls *leases);
