#include "common/abi/state_folder.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/access_list.h"
#include "common/printable.h"

/* Held to make or remove a folder, so that nobody meets one that is half made or half gone. */
#define ROOT_LOCK lb_state_path(".lock", "").text
#define CLUSTER_LOCK "lock"

bool lb_state_check_name(const char *cluster, lb_error *error)
{
    size_t length = 0;
    while (isalnum((unsigned char)cluster[length]) ||
           (length > 0 && cluster[length] && strchr("._-", cluster[length])))
        length++;
    if (length > 0 && length <= LB_MAX_CLUSTER_NAME && !cluster[length])
        return true;
    return lb_bad_input(error,
                        "'%s' cannot name a cluster; use up to %d letters, digits, '.', '_' and "
                        "'-', beginning with a letter or digit",
                        LB_SHOWN(cluster), LB_MAX_CLUSTER_NAME);
}

lb_path lb_state_path(const char *cluster, const char *file)
{
    return lb_path_of("%s/%s%s%s", lb_state_root(), cluster, *file ? "/" : "", file);
}

static int take_lock(const char *path, int how)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX | how) < 0)
        lb_close(&fd);
    return fd;
}

static void remove_unlocked(void)
{
    lb_strv clusters = lb_folder_list(lb_state_root());
    for (size_t i = 0; i < clusters.count; i++) {
        int lock = take_lock(lb_state_path(clusters.items[i], CLUSTER_LOCK).text, LOCK_NB);
        if (lock >= 0)
            lb_folder_remove(lb_state_path(clusters.items[i], "").text);
        lb_close(&lock);
    }
    lb_strv_clear(&clusters);
}

/* Root's daemons trust the folder, so it stays root's, and a group may hold other users. */
static bool admit_owner(const char *folder, uid_t owner, lb_error *error)
{
    if (owner == geteuid() ||
        lb_folder_admit(folder, &(lb_admission){.id = owner, .rights = R_OK | X_OK}, 1, error))
        return true;
    lb_folder_remove(folder);
    return false;
}

bool lb_state_name_is_taken(const char *cluster, lb_error *error)
{
    return lb_fail(error,
                   "a cluster named '%s' is already up; end it with `lambdabed down --name %s`, or "
                   "choose another --name",
                   cluster, cluster);
}

/* systemd-tmpfiles removes old files from /tmp, except from a folder that is itself locked. */
static bool keep_from_cleaners(const char *folder)
{
    return flock(open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), LOCK_SH) == 0;
}

static bool make_folder(const char *cluster, uid_t owner, bool *taken, lb_error *error)
{
    lb_path folder = lb_state_path(cluster, "");
    if (mkdir(folder.text, 0700) == 0 &&
        take_lock(lb_state_path(cluster, CLUSTER_LOCK).text, LOCK_NB) >= 0 &&
        keep_from_cleaners(folder.text))
        return admit_owner(folder.text, owner, error);
    *taken = errno == EEXIST;
    if (*taken)
        return lb_state_name_is_taken(cluster, error);
    return lb_fail(error, "cannot create %s: %s", folder.text, strerror(errno));
}

static lb_path failure_path(const char *cluster)
{
    return lb_path_of("%s/.%s.failure", lb_state_root(), cluster);
}

void lb_state_note_failure(const char *cluster, uid_t owner, const char *reason)
{
    int fd = open(failure_path(cluster).text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    if (fd >= 0 && fchown(fd, owner, (gid_t)-1) == 0)
        lb_write_all(fd, reason, strlen(reason));
    lb_close(&fd);
}

char *lb_state_failure(const char *cluster)
{
    return lb_file_text(failure_path(cluster).text, &(lb_error){0});
}

void lb_state_forget_failure(const char *cluster)
{
    unlink(failure_path(cluster).text);
}

bool lb_state_claim(const char *cluster, uid_t owner, bool *taken, lb_error *error)
{
    *taken = false;
    lb_path folder = lb_state_path(cluster, "");
    if (strlen(folder.text) > LB_MAX_STATE_FOLDER)
        return lb_bad_input(error,
                            "the state folder %s has a path of more than %d bytes, which leaves no "
                            "room for its sockets; shorten --name or " LB_STATE_PARENT_VARIABLE,
                            LB_SHOWN_PATH(folder.text), LB_MAX_STATE_FOLDER);
    int lock = take_lock(ROOT_LOCK, 0);
    if (lock < 0)
        return lb_fail(error, "cannot write to %s: %s", lb_state_root(), strerror(errno));
    remove_unlocked();
    lb_state_forget_failure(cluster);
    bool made = make_folder(cluster, owner, taken, error);
    close(lock);
    return made;
}

void lb_state_release(const char *cluster)
{
    int lock = take_lock(ROOT_LOCK, 0);
    lb_folder_remove(lb_state_path(cluster, "").text);
    lb_close(&lock);
}

void lb_state_sweep(void)
{
    int lock = take_lock(ROOT_LOCK, 0);
    if (lock >= 0)
        remove_unlocked();
    lb_close(&lock);
}

bool lb_state_link(const char *cluster, const char *file, const char *installed, lb_error *error)
{
    lb_path target = lb_installed(installed);
    lb_path link = lb_state_path(cluster, file);
    if (access(target.text, R_OK) < 0)
        return lb_fail(error, "cannot use %s: %s; install lambdabed again", target.text,
                       strerror(errno));
    return symlink(target.text, link.text) == 0 ||
           lb_fail(error, "cannot create %s: %s", link.text, strerror(errno));
}

static struct sockaddr_un address_of(const char *cluster, const char *file)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    lb_path path = lb_state_path(cluster, file);
    if (strlen(path.text) < sizeof address.sun_path)
        memcpy(address.sun_path, path.text, strlen(path.text));
    return address;
}

int lb_state_listen(const char *cluster, const char *file, int type, uid_t owner, lb_error *error)
{
    struct sockaddr_un address = address_of(cluster, file);
    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    mode_t saved_mask = umask(0177);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        chown(address.sun_path, owner, (gid_t)-1) < 0 || listen(fd, SOMAXCONN) < 0) {
        lb_fail(error, "cannot listen on %s: %s", address.sun_path, strerror(errno));
        lb_close(&fd);
    }
    umask(saved_mask);
    return fd;
}

int lb_state_connect(const char *cluster, const char *file)
{
    struct sockaddr_un address = address_of(cluster, file);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        lb_close(&fd);
    return fd;
}
