/* Finds the files and variables that a command refers to, also in the scripts that it names.
 * Nothing is expanded or run. So it finds some names that are only text, and it misses names that
 * are computed while the command runs; testbed/compare/rank_setup.h has many of those. */
#pragma once

#include "common/files.h"

/* Adds what one argument refers to as keys of the objects `files` and `variables`. */
void lb_references_find(const char *argument, json_t *files, json_t *variables);

/* A file's name has a slash, or else is that of a program on a cluster's PATH. Returns its path,
 * which is empty unless it is a regular file that can outlast a run. */
lb_path lb_reference_locate(const char *name);

/* Whether a path is the kernel's or a cluster's own. */
bool lb_path_is_transient(const char *path);
