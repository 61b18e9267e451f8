#include "common/abi/state_root.h"

#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/abi/routes.h"
#include "common/printable.h"

#define CHOOSE_ANOTHER "set " LB_STATE_PARENT_VARIABLE " to a folder on a local file system"

static lb_path in_use;

static bool is_system_root(const char *root)
{
    return strcmp(root, LB_SYSTEM_STATE_ROOT) == 0;
}

static bool runs_in_system_cluster(void)
{
    const char *control = getenv(LB_CONTROL_VARIABLE);
    return control && lb_path_is_under(control, LB_SYSTEM_STATE_ROOT);
}

static bool is_only_for(const char *root, uid_t user)
{
    struct stat status;
    return lstat(root, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == user &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

const char *lb_state_root(void)
{
    if (!*in_use.text)
        lb_state_root_use(runs_in_system_cluster() ? LB_SYSTEM_STATE_ROOT
                                                   : lb_state_root_of(geteuid()).text);
    return in_use.text;
}

void lb_state_root_use(const char *root)
{
    in_use = lb_path_of("%s", root);
}

/* The container gives the system's root to its user. A user namespace shows root's folders as
 * nobody's, so their owner alone would mislead that user. */
lb_path lb_state_root_of(uid_t user)
{
    const char *parent = getenv(LB_STATE_PARENT_VARIABLE);
    if (parent && *parent)
        return lb_path_of("%s/lambdabed-%u", parent, user);
    if (user == 0 ||
        (is_only_for(LB_SYSTEM_STATE_ROOT, user) && access(LB_SYSTEM_STATE_ROOT, W_OK) == 0))
        return lb_path_of(LB_SYSTEM_STATE_ROOT);
    return lb_path_of("/tmp/lambdabed-%u", user);
}

lb_strv lb_state_roots(uid_t user)
{
    lb_path own = lb_state_root_of(user);
    bool system_first = user != geteuid() || runs_in_system_cluster();
    lb_strv roots = {0};
    if (system_first)
        lb_strv_add(&roots, LB_SYSTEM_STATE_ROOT);
    if (!is_system_root(own.text) && is_only_for(own.text, user))
        lb_strv_add(&roots, "%s", own.text);
    if (!system_first)
        lb_strv_add(&roots, LB_SYSTEM_STATE_ROOT);
    return roots;
}

/* Users have to pass through the system's root, whatever the umask of whoever came first. */
static bool make_root(const char *root)
{
    mode_t saved_mask = umask(0);
    bool exists = mkdir(root, is_system_root(root) ? 0755 : 0700) == 0 || errno == EEXIST;
    umask(saved_mask);
    return exists;
}

static bool is_in_shared_memory(const char *root)
{
    lb_path parent = lb_path_of("%s", root);
    lb_path real;
    return realpath(dirname(parent.text), real.text) &&
           lb_path_is_under(lb_path_of("%s/", real.text).text, "/dev/shm");
}

bool lb_state_root_prepare(lb_error *error)
{
    const char *root = lb_state_root();
    /* The loader, shells and MPI's launcher split paths at most other characters. */
    if (fnmatch("/+([-+./_0-9A-Za-z])", root, FNM_EXTMATCH) != 0)
        return lb_bad_input(
            error,
            "clusters cannot keep their state in '%s'; set " LB_STATE_PARENT_VARIABLE
            " to an absolute path of letters, digits, '.', '_', '+' and '-'",
            LB_SHOWN_PATH(root));
    if (is_in_shared_memory(root))
        return lb_bad_input(error,
                            "clusters cannot keep their state in %s, since each host has a "
                            "/dev/shm of its own; set " LB_STATE_PARENT_VARIABLE
                            " to another folder",
                            root);
    if (!make_root(root))
        return lb_fail(error, "cannot create %s: %s; " CHOOSE_ANOTHER, root, strerror(errno));
    return is_only_for(root, geteuid()) ||
           lb_fail(error,
                   "clusters keep their state in %s, which is not a folder that only user %u can "
                   "write to; have it removed, or " CHOOSE_ANOTHER,
                   root, geteuid());
}

void lb_state_root_export(void)
{
    lb_path root = lb_path_of("%s", lb_state_root());
    if (!is_system_root(root.text))
        setenv(LB_STATE_PARENT_VARIABLE, dirname(root.text), true);
}

bool lb_state_root_holds(const char *path)
{
    return lb_path_is_under(path, lb_state_root()) || lb_path_is_under(path, LB_SYSTEM_STATE_ROOT);
}
