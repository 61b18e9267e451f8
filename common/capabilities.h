/* This process's capabilities, and the user namespace in which an ordinary user gets them. */
#pragma once

#include "common/user.h"

/* Whether this process is root, and can make namespaces and links without a user namespace. */
bool lb_is_privileged(void);

/* For the first process of a new user namespace. It keeps the ids that it had outside, which are
 * the only ones that the namespace knows. Sets errno on failure, like the two below. */
bool lb_map_user(lb_user user);

/* Lets the programs that this process executes keep its capabilities, although it is not root. */
bool lb_capabilities_pass_on(void);

bool lb_capabilities_drop(void);
