/* Open MPI starts each rank of a submitted job through this program. It makes the rank's request
 * page, hands the rank to its host's daemon, and in the job's first time slice becomes the user's
 * program. */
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
#include "common/process.h"
#include "scheduler/rank/call.h"

#define FIRST_DESCRIPTOR 64 /* out of the way of a shell's redirections */

static void require(bool done, const char *what)
{
    if (done)
        return;
    lb_log("cannot %s: %s", what, strerror(errno));
    _exit(LB_EXIT_OWN_FAILURE);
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
    require(kept >= 0, "keep a descriptor");
    return kept;
}

/* The page and the doorbell are named by paths in /proc, so that the rank's children reach them. */
static lb_request_page *make_page(int *fds)
{
    int doorbell[2];
    fds[LB_JOIN_PAGE] = memfd_create("request-page", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    require(ftruncate(fds[LB_JOIN_PAGE], sizeof(lb_request_page)) == 0 &&
                fcntl(fds[LB_JOIN_PAGE], F_ADD_SEALS, F_SEAL_SHRINK) == 0 &&
                pipe2(doorbell, O_CLOEXEC) == 0,
            "make the request page");
    fds[LB_JOIN_DOORBELL] = doorbell[0];
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), keep(fds[LB_JOIN_PAGE]));
    setenv(LB_REQUEST_PAGE_VARIABLE, path, true);
    lb_request_page *page = lb_request_page_map();
    require(page, "map the request page");
    snprintf(page->doorbell, sizeof page->doorbell, "/proc/%d/fd/%d", getpid(), keep(doorbell[1]));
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
    require(pipe2(ends, O_CLOEXEC) == 0 && dup2(ends[0], STDIN_FILENO) == 0, "divert the input");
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
    require(connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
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
    require(argc > 1, "run no program");
    setpgid(0, 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* under Yama, for GDB and the daemon */
    int fds[LB_JOIN_DESCRIPTORS];
    lb_request_page *page = make_page(fds);
    size_t count = divert_input(fds) ? LB_JOIN_DESCRIPTORS : LB_JOIN_SOURCE;
    lb_join_packet packet = {
        (uint32_t)number_in(LB_JOB_VARIABLE),
        getenv("OMPI_PARENT_PORT") ? LB_SPAWNED : (int32_t)number_in("OMPI_COMM_WORLD_RANK")};
    require(lb_packet_send(connect_to_daemon(), &packet, sizeof packet, fds, count),
            "join the job");
    /* The daemon stops this process before it answers, so the call returns in a time slice. */
    errno = lb_call_daemon(page, LB_SERVICE_DESCRIBE, 0, NULL);
    require(errno == 0, "wait for the job's time slice");
    preload_for_debugger();
    execvp(argv[1], argv + 1);
    int cause = errno;
    lb_log("cannot run '%s': %s", argv[1], strerror(cause));
    return cause == ENOENT ? LB_EXIT_NOT_FOUND : LB_EXIT_CANNOT_RUN;
}
