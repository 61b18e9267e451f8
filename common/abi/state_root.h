/* The state roots: the folders that hold clusters' state folders (common/abi/state_folder.h).
 *
 * Root's clusters are in the system's root, and those of an ordinary user in /tmp/lambdabed-UID.
 * That is not under XDG_RUNTIME_DIR, which batch jobs lack and which goes at logout, while a
 * cluster may stay up. Anybody can take a name in /tmp, so such a root counts only while it is a
 * folder of the user's that nobody else can write to. The sticky bit of /tmp then keeps it so.
 *
 * A process works in one root at a time. */
#pragma once

#include <sys/types.h>

#include "common/files.h"

#define LB_SYSTEM_STATE_ROOT "/run/lambdabed"
#define LB_STATE_PARENT_VARIABLE "LAMBDABED_TMPDIR" /* replaces /tmp */

/* The root in use. At first it is that of the cluster in which this process runs, if any, and
 * otherwise the user's own. */
const char *lb_state_root(void);
void lb_state_root_use(const char *root);

/* Where this user's own clusters go. */
lb_path lb_state_root_of(uid_t user);

/* The roots in which the user may have clusters, in the order in which to search them. */
lb_strv lb_state_roots(uid_t user);

/* Makes the root in use if it is missing, and fails unless it is safe for this process's user. */
bool lb_state_root_prepare(lb_error *error);

/* Sets the variable with which the programs in a cluster find the root in use. */
void lb_state_root_export(void);

/* Whether a path leads into the root in use, or into the system's. */
bool lb_state_root_holds(const char *path);
