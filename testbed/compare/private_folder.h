/* A private view of the current folder, for a run that has others beside it. Programs write to
 * fixed names, as hpcc does, and runs that shared such a file would read each other's results.
 *
 * The view is an overlay at the folder's own path. The run sees all that is there, and what it
 * writes goes to a layer in memory, which lasts as long as its descriptor. */
#pragma once

#include "common/user.h"

/* Fails if the view would hide a file system that is mounted under the current folder, or would
 * cover the clusters' state. Without root, this process then moves into a user namespace, where it
 * may make views. */
bool lb_private_folder_prepare(lb_error *error);

/* Returns the descriptor of an empty layer, or -1. */
int lb_private_folder_make(lb_error *error);

/* For a child, which gets mounts of its own. What it writes to the folder `shared` is not private.
 */
bool lb_private_folder_enter(int layer, const char *shared, lb_user user, lb_error *error);

/* Copies what was written, if anything, to the new folder `to`, with this process's rights. It
 * copies all that it can, and tells the first failure. */
bool lb_private_folder_copy(int layer, const char *to, lb_error *error);
