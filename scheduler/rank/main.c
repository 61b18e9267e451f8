/* Open MPI starts each rank of a submitted job through this program. It makes the rank's page,
 * hands the rank to its host's daemon, and in the job's first turn becomes the user's program. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>

#include "common/descriptors.h"
#include "common/log.h"
#include "common/memory.h"
#include "scheduler/rank/call.h"

#define FIRST_DESCRIPTOR 64 /* out of the way of a shell's redirections */
#define OWN_FAILURE 125

static void insist(bool done, const char *what)
{
    if (done)
        return;
    lb_log("cannot %s: %s", what, strerror(errno));
    _exit(OWN_FAILURE);
}

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

/* Returns a copy that the program inherits. */
static int keep(int fd)
{
    int kept = fcntl(fd, F_DUPFD, FIRST_DESCRIPTOR);
    insist(kept >= 0, "keep a descriptor");
    return kept;
}

/* By these paths, the rank's children reach them too. */
static lb_slots *make_page(int *fds)
{
    int bell[2];
    fds[LB_JOIN_PAGE] = memfd_create("slots", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    insist(ftruncate(fds[LB_JOIN_PAGE], sizeof(lb_slots)) == 0 &&
               fcntl(fds[LB_JOIN_PAGE], F_ADD_SEALS, F_SEAL_SHRINK) == 0 &&
               pipe2(bell, O_CLOEXEC) == 0,
           "make the rank's page");
    fds[LB_JOIN_BELL] = bell[0];
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), keep(fds[LB_JOIN_PAGE]));
    setenv(LB_SLOTS_VARIABLE, path, true);
    lb_slots *page = lb_slots_map();
    insist(page, "map the rank's page");
    snprintf(page->bell, sizeof page->bell, "/proc/%d/fd/%d", getpid(), keep(bell[1]));
    return page;
}

/* Input passes through the daemon, which then knows when a job that waits for it can go on. */
static bool divert_input(int *fds)
{
    struct stat input;
    int ends[2];
    if (fstat(STDIN_FILENO, &input) < 0 || !S_ISFIFO(input.st_mode))
        return false;
    fds[LB_JOIN_SOURCE] = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    insist(pipe2(ends, O_CLOEXEC) == 0 && dup2(ends[0], STDIN_FILENO) == 0, "divert the input");
    fds[LB_JOIN_SINK] = ends[1];
    return true;
}

/* The kernel itself kills the group when the daemon goes, so that no rank is left stopped. */
static int connect_to_daemon(void)
{
    struct utsname host;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *folder = getenv(LB_DAEMONS_VARIABLE);
    uname(&host);
    snprintf(address.sun_path, sizeof address.sun_path, "%.90s/%.16s", folder ? folder : "",
             host.nodename);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    insist(connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
               fcntl(fd, F_SETOWN, -getpid()) == 0 && fcntl(fd, F_SETSIG, SIGKILL) == 0 &&
               fcntl(fd, F_SETFL, O_ASYNC) == 0,
           "reach the scheduler's daemon");
    return keep(fd);
}

static void preload_for_debugger(void)
{
    const char *library = getenv(LB_HOLD_VARIABLE);
    const char *others = getenv("LD_PRELOAD");
    if (!library)
        return;
    char *list = lb_format("%s%s%s", others ? others : "", others ? ":" : "", library);
    setenv("LD_PRELOAD", list, true);
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", false);
    free(list);
}

int main(int argc, char **argv)
{
    errno = EINVAL;
    insist(argc > 1, "run no program");
    setpgid(0, 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* under Yama, for GDB and the daemon */
    int fds[LB_JOIN_DESCRIPTORS];
    lb_slots *page = make_page(fds);
    size_t count = divert_input(fds) ? LB_JOIN_DESCRIPTORS : LB_JOIN_SOURCE;
    lb_joining joining = {(uint32_t)number_in(LB_JOB_VARIABLE),
                          getenv("OMPI_PARENT_PORT") ? LB_SPAWNED
                                                     : (int32_t)number_in("OMPI_COMM_WORLD_RANK")};
    insist(lb_packet_send(connect_to_daemon(), &joining, sizeof joining, fds, count),
           "join the job");
    errno = lb_slots_call(page, LB_SERVICE_DESCRIBE, 0, NULL); /* It stops us before it answers. */
    insist(errno == 0, "wait for the job's turn");
    preload_for_debugger();
    execvp(argv[1], argv + 1);
    int cause = errno;
    lb_log("cannot run '%s': %s", argv[1], strerror(cause));
    return cause == ENOENT ? 127 : 126;
}
