/* Reads the command line of Open MPI 4.1's mpirun, as far as the program's name. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How many words the option at words[0] takes, with its values. 0 where the options end. */
size_t lb_mpirun_option_size(char *const *words);

/* The first option that chooses hosts, the number of ranks or what starts them, or NULL. */
const char *lb_mpirun_placing(char *const *words);

/* Open MPI refuses a list of interfaces to exclude beside the cluster's lists of those to include.
 * Removes from the words and the environment each such list that the cluster's already obeys. */
void lb_mpirun_drop_met_exclusions(char **words);
