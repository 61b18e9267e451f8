/* Who is who in a class: a cluster whose owner has opened its scheduler to a group.
 *
 * The modes of the cluster's sockets decide who can connect at all. Of those who can, all but root
 * and the owner are members. A daemon learns a peer's user from the kernel, never from a message.
 */
#pragma once

#include <sys/types.h>

#include "common/error.h"

#define LB_NO_USER ((uid_t)-1)

/* The user who connected a Unix socket's other end, or LB_NO_USER. */
uid_t lb_peer_user(int socket);

/* `class_owner` is LB_NO_USER for a cluster that is no class's, and so has no members. */
bool lb_is_member(uid_t user, uid_t class_owner);

/* For a daemon's option --class-owner, whose text is NULL if it is not given. */
bool lb_parse_class_owner(const char *text, uid_t *class_owner, lb_error *error);

/* Fails with the reason why a member may not do that, such as "change a link". */
bool lb_refuse_member(const char *action, lb_error *error);
