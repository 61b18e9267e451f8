/* Makes rewritten copies of host files and rank files, by the rules of host_lists.h. */
#pragma once

#include "mpi-plugin/launch/openmpi/ras/host_lists.h"

/* Replaces the path, which it frees, with that of a copy in the folder. A file is read only once in
 * a process, however many copies are made, since it may be a pipe. */
bool lb_host_file_replace(lb_host_rules *rules, char **path, const char *folder, lb_error *error);
