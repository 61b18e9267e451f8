/* Whom a command runs as. Under sudo, the user's programs and files must stay the user's own.
 * These functions find that user, and change to their ids. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

typedef struct {
    uid_t uid;
    gid_t gid;
} lb_user;

/* The person behind this process: under sudo, the one who typed it. */
bool lb_user_calling(lb_user *user, lb_error *error);

/* Becomes the user for good, with the groups that the system lists for them. A process that is that
 * user already keeps its groups. Only root keeps any capabilities. */
bool lb_user_become(lb_user user, lb_error *error);

/* Becomes the process at the other end of a Unix socket, with the groups that it has. */
bool lb_user_become_peer(int socket, lb_error *error);

/* Root uses files with the user's rights until lb_user_return. For others, both do nothing. */
bool lb_user_borrow(lb_user user, lb_error *error);
void lb_user_return(void);

/* Every file that a user names is read between these two, with the rights of lb_user_calling.
 * The second takes whether the reading succeeded and returns that. Where the user's rights were
 * the obstacle, it adds this to the error. */
bool lb_input_begin(lb_error *error);
bool lb_input_end(const char *path, bool ok, lb_error *error);

/* Puts HOME, USER and LOGNAME right where they are root's and the user is not. */
void lb_user_set_variables(lb_user user, const char *fallback_home);
