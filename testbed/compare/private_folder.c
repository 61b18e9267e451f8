#include "testbed/compare/private_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <linux/capability.h>
#include <mntent.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/capabilities.h"
#include "common/files.h"
#include "common/printable.h"
#include "testbed/init/isolation.h"
#include "testbed/init/restrictions.h"

#define OWN_FD "/proc/self/fd/%d"

static bool cannot_make_view(lb_error *error)
{
    return lb_fail(error,
                   "cannot lay an overlay over the current folder, which runs side by side need: "
                   "%s; start from another folder, or leave --jobs and --on out",
                   strerror(errno));
}

/* The root itself may not have been made yet, and the way to it may lead through links. */
static bool holds_state_root(const char *folder)
{
    lb_path root = lb_path_of("%s", lb_state_root());
    lb_path real;
    return (realpath(root.text, real.text) || realpath(dirname(root.text), real.text)) &&
           lb_path_is_under(lb_path_of("%s/", real.text).text, folder);
}

static bool check_folder(lb_error *error)
{
    lb_path here;
    FILE *mounts =
        getcwd(here.text, sizeof here.text) ? setmntent("/proc/self/mounts", "re") : NULL;
    if (!mounts)
        return cannot_make_view(error);
    bool clear = !holds_state_root(here.text) ||
                 lb_bad_input(error,
                              "runs side by side get private views of the current folder, but all "
                              "clusters must share %s; start from another folder",
                              lb_state_root());
    for (const struct mntent *entry = NULL; clear && (entry = getmntent(mounts));)
        if (lb_path_is_under(entry->mnt_dir, here.text))
            clear = lb_bad_input(error,
                                 "runs side by side get private views of the current folder, "
                                 "which would lack the mount %s; start from another folder",
                                 LB_SHOWN_PATH(entry->mnt_dir));
    endmntent(mounts);
    return clear;
}

static bool is_in_user_namespace;

bool lb_private_folder_prepare(lb_error *error)
{
    lb_user user;
    if (!check_folder(error) || !lb_user_calling(&user, error))
        return false;
    if (is_in_user_namespace || !lb_is_rootless(user))
        return true;
    lb_installed(""); /* while this is the mount namespace of the executable */
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
        return lb_restricted(LB_STEP_CREATE, true, "create a user namespace", error);
    is_in_user_namespace = true;
    return lb_map_user(user) || lb_restricted(LB_STEP_USE, true, "set up a user namespace", error);
}

int lb_private_folder_make(lb_error *error)
{
    int context = fsopen("tmpfs", FSOPEN_CLOEXEC);
    int layer = fsconfig(context, FSCONFIG_SET_STRING, "mode", "755", 0) == 0 &&
                        fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0
                    ? fsmount(context, FSMOUNT_CLOEXEC, 0)
                    : -1;
    /* The view's root has the mode and the owner of the layer's. A user namespace knows only one
     * owner. */
    struct stat here;
    if (layer < 0 || stat(".", &here) < 0 || mkdirat(layer, "work", 0700) < 0 ||
        mkdirat(layer, "upper", 0700) < 0 || fchmodat(layer, "upper", here.st_mode, 0) < 0 ||
        (!is_in_user_namespace && fchownat(layer, "upper", here.st_uid, here.st_gid, 0) < 0)) {
        cannot_make_view(error);
        lb_close(&layer);
    }
    lb_close(&context);
    return layer;
}

/* An overlay reaches its layers as whoever mounted it. That is the user with root's capabilities:
 * NFS grants root nothing, and in a container root may not change the mode of others' files. */
static bool mount_overlay(int layer, const char *path, lb_user user)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
    lb_path options = lb_path_of("lowerdir=.,upperdir=" OWN_FD "/upper,workdir=" OWN_FD "/work%s",
                                 layer, layer, is_in_user_namespace ? ",userxattr" : "");
    if (syscall(SYS_capget, &header, capabilities) < 0)
        return false;
    setfsuid(user.uid);
    bool mounted = syscall(SYS_capset, &header, capabilities) == 0 &&
                   mount("overlay", path, "overlay", MS_NOSUID | MS_NODEV, options.text) == 0;
    setfsuid(geteuid());
    return mounted;
}

/* An overlay's layers have to be mounted somewhere, so this one goes under the overlay itself. */
bool lb_private_folder_enter(int layer, const char *shared, lb_user user, lb_error *error)
{
    lb_path here;
    if (!getcwd(here.text, sizeof here.text) || unshare(CLONE_NEWNS) < 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return cannot_make_view(error);
    int kept = open_tree(AT_FDCWD, shared, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    return (kept >= 0 && move_mount(layer, "", AT_FDCWD, here.text, MOVE_MOUNT_F_EMPTY_PATH) == 0 &&
            mount_overlay(layer, here.text, user) && chdir(here.text) == 0 &&
            move_mount(kept, "", AT_FDCWD, shared, MOVE_MOUNT_F_EMPTY_PATH) == 0) ||
           cannot_make_view(error);
}

static bool copy_file(const FTSENT *from, const char *to)
{
    int input = open(from->fts_path, O_RDONLY | O_CLOEXEC);
    int output = input < 0 ? -1
                           : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                  from->fts_statp->st_mode & 0777);
    ssize_t sent = output >= 0 ? 1 : -1;
    while (sent > 0)
        sent = sendfile(output, input, NULL, INT_MAX);
    int cause = errno;
    lb_close(&input);
    lb_close(&output);
    errno = cause;
    return sent == 0;
}

/* Sockets, pipes and the marks of removed files are left out, and so are empty folders. */
static bool copy_entry(const FTSENT *from, const char *to)
{
    lb_path target = {""};
    switch (from->fts_info) {
    case FTS_D:
        return mkdir(to, (from->fts_statp->st_mode & 0777) | 0700) == 0;
    case FTS_DP:
        return rmdir(to) == 0 || errno == ENOTEMPTY;
    case FTS_F:
        return copy_file(from, to);
    case FTS_SL:
        return readlink(from->fts_path, target.text, sizeof target.text - 1) > 0 &&
               symlink(target.text, to) == 0;
    default:
        errno = from->fts_errno;
        return errno == 0;
    }
}

static bool cannot_keep(const char *path, lb_error *error)
{
    return lb_fail(error, "cannot keep what the run wrote as %s: %s", LB_SHOWN_PATH(path),
                   strerror(errno));
}

bool lb_private_folder_copy(int layer, const char *to, lb_error *error)
{
    lb_path root = lb_path_of(OWN_FD "/upper", layer);
    FTS *walk = fts_open((char *[]){root.text, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return cannot_keep(to, error);
    bool copied = true;
    for (const FTSENT *entry = NULL; (entry = fts_read(walk));) {
        lb_path copy = lb_path_of("%s%s", to, entry->fts_path + strlen(root.text));
        if (!copy_entry(entry, copy.text) && copied)
            copied = cannot_keep(copy.text, error);
    }
    fts_close(walk);
    return copied;
}
