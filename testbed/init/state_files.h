/* Claims a cluster's state folder, and fills it with all that must be there before a daemon starts.
 * common/abi/state_folder.h names the files. */
#pragma once

#include "testbed/init/init.h"

/* Fails if a cluster of that name is up. It waits for one that is shutting down. */
bool lb_state_files_claim(const lb_cluster_spec *spec, lb_error *error);

/* From then on, this process's standard error goes to logs/init.log. */
bool lb_state_files_create(const lb_cluster_spec *spec, lb_error *error);

/* No process may write to the folder any more. */
void lb_state_files_remove(const lb_cluster_spec *spec);
