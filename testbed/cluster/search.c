#include "testbed/cluster/search.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/abi/state_folder.h"

/* Goes through the roots, each with the rights that suit it. */
typedef struct {
    lb_user user;
    lb_path original;
    lb_strv roots;
    size_t next;
} tour;

static tour begin_tour(lb_user user)
{
    return (tour){user, lb_path_of("%s", lb_state_root()), lb_state_roots(user.uid), 0};
}

static bool needs_users_rights(lb_user user)
{
    return getuid() == 0 && user.uid != 0 && strcmp(lb_state_root(), LB_SYSTEM_STATE_ROOT) != 0;
}

/* After the last root, all is as it was before the tour. */
static bool visit_next(tour *self)
{
    lb_user_return();
    while (self->next < self->roots.count) {
        lb_state_root_use(self->roots.items[self->next++]);
        if (!needs_users_rights(self->user) || lb_user_borrow(self->user, &(lb_error){0}))
            return true;
    }
    lb_state_root_use(self->original.text);
    lb_strv_clear(&self->roots);
    return false;
}

static bool is_reachable(const char *name)
{
    int socket = lb_state_connect(name, LB_STATE_INIT_SOCKET);
    if (socket >= 0)
        close(socket);
    return socket >= 0;
}

int lb_search_connect(lb_user user, const char *name)
{
    lb_path found = {""};
    int cause = ENOENT;
    for (tour roots = begin_tour(user); visit_next(&roots);) {
        if (*found.text)
            continue;
        if (is_reachable(name))
            found = lb_path_of("%s", lb_state_root());
        else if (errno == EACCES)
            cause = EACCES;
    }
    errno = cause;
    if (!*found.text)
        return -1;
    lb_state_root_use(found.text);
    if (needs_users_rights(user)) {
        lb_user_set_variables(user, "/");
        if (!lb_user_become(user, &(lb_error){0}))
            return -1;
    }
    return lb_state_connect(name, LB_STATE_INIT_SOCKET);
}

lb_strv lb_search_all(lb_user user)
{
    lb_strv reachable = {0};
    for (tour roots = begin_tour(user); visit_next(&roots);) {
        lb_strv folders = lb_folder_list(lb_state_root());
        for (size_t i = 0; i < folders.count; i++)
            if (is_reachable(folders.items[i]))
                lb_strv_add(&reachable, "%s", folders.items[i]);
        lb_strv_clear(&folders);
    }
    return reachable;
}

char *lb_search_failure(lb_user user, const char *name)
{
    char *failure = NULL;
    for (tour roots = begin_tour(user); visit_next(&roots);)
        failure = failure ? failure : lb_state_failure(name);
    return failure;
}

void lb_search_clean(lb_user user, const char *name)
{
    for (tour roots = begin_tour(user); visit_next(&roots);) {
        lb_state_sweep();
        lb_state_forget_failure(name);
    }
}

bool lb_search_check_unique(lb_user user, const char *name, lb_error *error)
{
    bool taken = false;
    for (tour roots = begin_tour(user); visit_next(&roots);)
        taken |= strcmp(lb_state_root(), roots.original.text) != 0 && is_reachable(name);
    return !taken || lb_state_name_is_taken(name, error);
}
