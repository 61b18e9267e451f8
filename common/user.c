#include "common/user.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/capabilities.h"
#include "common/descriptors.h"
#include "common/memory.h"

static bool read_id(const char *variable, uint32_t *id, lb_error *error)
{
    const char *text = getenv(variable);
    if (!text || !*text)
        return true;
    char *end = NULL;
    unsigned long long number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || number >= UINT32_MAX)
        return lb_bad_input(error, "%s is '%.40s', which is not an id; correct it or unset it",
                            variable, text);
    *id = (uint32_t)number;
    return true;
}

bool lb_user_calling(lb_user *user, lb_error *error)
{
    *user = (lb_user){geteuid(), getegid()};
    if (user->uid != 0)
        return true;
    if (!read_id("SUDO_UID", &user->uid, error))
        return false;
    if (user->uid == 0)
        return true;
    const struct passwd *entry = getpwuid(user->uid);
    user->gid = entry ? entry->pw_gid : user->uid;
    return read_id("SUDO_GID", &user->gid, error);
}

static bool join_groups(lb_user user)
{
    const struct passwd *entry = getpwuid(user.uid);
    return (entry ? initgroups(entry->pw_name, user.gid) : setgroups(1, &user.gid)) == 0;
}

static bool cannot_become(uid_t uid, lb_error *error)
{
    return lb_fail(error, "cannot become user %u: %s", uid, strerror(errno));
}

bool lb_user_become(lb_user user, lb_error *error)
{
    bool has_ids = user.uid == geteuid() ||
                   (join_groups(user) && setgid(user.gid) == 0 && setuid(user.uid) == 0);
    return (has_ids && (user.uid == 0 || lb_capabilities_drop())) || cannot_become(user.uid, error);
}

bool lb_user_become_peer(int socket, lb_error *error)
{
    struct ucred peer = {0};
    socklen_t peer_size = sizeof peer;
    gid_t *groups = lb_calloc(NGROUPS_MAX, sizeof *groups);
    socklen_t size = NGROUPS_MAX * sizeof *groups;
    bool done = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
                getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0 &&
                setgroups(size / sizeof *groups, groups) == 0 && setgid(peer.gid) == 0 &&
                setuid(peer.uid) == 0;
    free(groups);
    return done || cannot_become(peer.uid, error);
}

/* A change of ids makes the kernel forget the signal that is to follow the parent's death. */
static bool set_effective_ids(uid_t uid, gid_t gid)
{
    int death_signal = 0;
    prctl(PR_GET_PDEATHSIG, &death_signal);
    return setegid(gid) == 0 && seteuid(uid) == 0 && prctl(PR_SET_PDEATHSIG, death_signal) == 0;
}

bool lb_user_borrow(lb_user user, lb_error *error)
{
    if (getuid() != 0 || user.uid == 0 ||
        (join_groups(user) && set_effective_ids(user.uid, user.gid)))
        return true;
    return cannot_become(user.uid, error);
}

void lb_user_return(void)
{
    if (getuid() == 0 && geteuid() != 0 &&
        (!set_effective_ids(0, getgid()) || setgroups(0, NULL) < 0))
        abort(); /* The real user is root, so the kernel cannot refuse. */
}

bool lb_input_begin(lb_error *error)
{
    lb_user user;
    return lb_user_calling(&user, error) && lb_user_borrow(user, error);
}

bool lb_input_end(const char *path, bool ok, lb_error *error)
{
    if (!ok && geteuid() != getuid() && lb_descriptor_named(path) < 0 &&
        faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) < 0 && errno == EACCES)
        lb_bad_input(
            error,
            "%s\nUnder sudo, files are read as the user who typed it (%u). To work as root, "
            "unset SUDO_UID.",
            error->text, geteuid());
    lb_user_return();
    return ok;
}

void lb_user_set_variables(lb_user user, const char *fallback_home)
{
    if (user.uid == geteuid())
        return;
    const struct passwd *entry = getpwuid(user.uid);
    char number[16];
    snprintf(number, sizeof number, "%u", user.uid);
    const char *name = entry ? entry->pw_name : getenv("SUDO_USER");
    setenv("USER", name ? name : number, true);
    setenv("LOGNAME", name ? name : number, true);

    const char *home = getenv("HOME");
    struct stat status;
    if (!home || stat(home, &status) < 0 || status.st_uid != user.uid)
        setenv("HOME", entry ? entry->pw_dir : fallback_home, true);
}
