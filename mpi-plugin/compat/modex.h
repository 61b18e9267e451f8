/* Reads what many processes have published in Open MPI's modex.
 *
 * PMIx answers each request on a thread of its own. Waiting for one answer after another would
 * cost two switches of thread for each pair of ranks, and most of a large job's start. */
#pragma once

#include "mpi-plugin/compat/compat.h"

/* Fills in `size` bytes of `values` for each of `count` consecutive ranks, from this process on.
 * Those of a process that has published nothing of this size under the key are left as they are. */
void lb_modex_fetch(const char *key, opal_process_name_t process, size_t count, void *values,
                    size_t size);
