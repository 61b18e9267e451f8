/* Finds clusters in the state roots of common/abi/state_root.h: the user's own and the system's.
 *
 * Under sudo, that includes the clusters which the user started without it. Root cannot trust
 * those, so it looks at them with the user's rights, and becomes the user for good to use one. */
#pragma once

#include "common/strv.h"
#include "common/user.h"

/* Connects to the cluster's init, and makes its root the one in use. On failure it gives -1, and
 * errno is EACCES if the name is another user's. */
int lb_search_connect(lb_user user, const char *name);

/* The names of the clusters that are up and let this process in. */
lb_strv lb_search_all(lb_user user);

/* Why a cluster of this name has ended by itself, or NULL. The caller frees the text. */
char *lb_search_failure(lb_user user, const char *name);

/* Forgets that, and removes the folders of all dead clusters that the caller may remove. */
void lb_search_clean(lb_user user, const char *name);

/* For a start in the root in use. Fails if the user has a cluster of this name in another. */
bool lb_search_check_unique(lb_user user, const char *name, lb_error *error);
