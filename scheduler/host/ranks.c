#include "scheduler/host/ranks.h"

#include <signal.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "common/descriptors.h"
#include "common/log.h"
#include "common/memory.h"
#include "scheduler/host/rank_input.h"
#include "scheduler/permit.h"

static struct event *watch(lb_host_rank *rank, int fd, short flags, event_callback_fn readable)
{
    struct event *event =
        event_new(rank->daemon->loop, fd, (short)(EV_READ | flags), readable, rank);
    event_add(event, NULL);
    return event;
}

static lb_host_job *find_or_add_job(lb_host_daemon *daemon, uint32_t id)
{
    lb_host_job *job = NULL;
    LIST_FOREACH (job, &daemon->jobs, next)
        if (job->id == id)
            return job;
    job = lb_malloc(sizeof *job);
    *job = (lb_host_job){.daemon = daemon, .id = id, .since = lb_now(), .drain.due = LB_NEVER};
    LIST_INSERT_HEAD(&daemon->jobs, job, next);
    return job;
}

static void free_rank(lb_host_rank *rank)
{
    if (rank->calls.page)
        munmap(rank->calls.page, sizeof(lb_request_page));
    lb_host_event_close(&rank->connection);
    lb_host_event_close(&rank->exited);
    lb_host_event_close(&rank->doorbell);
    lb_rank_input_close(rank);
    free(rank);
}

/* The leader has exited, and what is left of its process group goes with it. */
static void on_exited(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    lb_host_rank *rank = context;
    lb_host_job *job = rank->job;
    lb_info("rank %d of job %u has left", rank->number, job->id);
    kill(-rank->leader.pid, SIGKILL);
    lb_host_daemon_send(rank->daemon,
                        LB_GANG_MESSAGE(LB_GANG_LEFT, job->id, .left.rank = rank->number));
    LIST_REMOVE(rank, next);
    free_rank(rank);
    if (!LIST_EMPTY(&job->ranks))
        return;
    LIST_REMOVE(job, next);
    free(job->connections.all);
    free(job);
}

static void take_call(lb_host_rank *rank, lb_service_request request)
{
    lb_service service = request.service;
    if (service == LB_SERVICE_DESCRIBE ||
        (service == LB_SERVICE_INPUT && !lb_rank_input_is_empty(rank))) {
        lb_host_rank_answer(rank, service);
        return;
    }
    /* A debugger may attach to the process, so a rank may only name one of its own. */
    if (getpgid(request.process) != rank->leader.pid)
        request.process = request.thread = rank->leader.pid;
    if (service == LB_SERVICE_START)
        rank->program.pid = request.process;
    rank->input.awaited |= service == LB_SERVICE_INPUT;
    lb_host_daemon_send(rank->daemon,
                        LB_GANG_MESSAGE(LB_GANG_CALL, rank->job->id,
                                        .call = {rank->number, service, request.argument,
                                                 request.process, request.thread}));
}

static void on_doorbell(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    lb_host_rank *rank = context;
    char rings[256];
    if (read(fd, rings, sizeof rings) == 0)
        lb_host_event_close(&rank->doorbell);
    lb_service_request requests[LB_SERVICE_SLOTS];
    size_t count = lb_calls_take(&rank->calls, requests);
    for (size_t i = 0; i < count; i++)
        take_call(rank, requests[i]);
}

/* The page must be sealed, for the daemon would get SIGBUS if it shrank. */
static lb_request_page *map_page(int fd)
{
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) < 0 ||
        status.st_size != sizeof(lb_request_page))
        return NULL;
    void *page = mmap(NULL, sizeof(lb_request_page), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

static void join(lb_host_rank *rank, lb_join_packet packet)
{
    pid_t pid = rank->leader.pid;
    lb_info("process %d joins job %u as rank %d", pid, packet.job, packet.rank);
    rank->number = packet.rank;
    rank->job = find_or_add_job(rank->daemon, packet.job);
    LIST_INSERT_HEAD(&rank->job->ranks, rank, next);
    if (!rank->job->running)
        kill(-pid, SIGSTOP);
    lb_host_daemon_send(rank->daemon,
                        LB_GANG_MESSAGE(LB_GANG_JOINED, packet.job, .joined = {packet.rank, pid}));
}

/* The daemon reads and writes these with root's rights, so it takes nothing but pipes. */
static int only_pipe(int fd)
{
    if (fcntl(fd, F_GETPIPE_SZ) < 0)
        lb_close(&fd);
    return fd;
}

/* The process that connected may have ended, and its id may have gone to another user's. */
static bool may_join(const lb_host_rank *rank, uint32_t job)
{
    struct utsname host;
    uname(&host);
    return rank->leader.uid == geteuid() ||
           (lb_process_is_its_users(&rank->leader) &&
            lb_permit_allows(rank->daemon->folder, job, rank->leader.uid, host.nodename));
}

/* Only the leader of a process group may join, since the daemon will signal the whole group. */
static void on_packet(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    lb_host_rank *rank = context;
    lb_join_packet packet;
    int fds[LB_JOIN_DESCRIPTORS] = {-1, -1, -1, -1};
    size_t count = LB_COUNT(fds);
    ssize_t size = lb_packet_receive(fd, &packet, sizeof packet, fds, &count);
    if (size > 0) {
        rank->calls.page = map_page(fds[LB_JOIN_PAGE]);
        lb_close(&fds[LB_JOIN_PAGE]);
        fds[LB_JOIN_DOORBELL] = only_pipe(fds[LB_JOIN_DOORBELL]);
        if (fcntl(fds[LB_JOIN_DOORBELL], F_SETFL, O_NONBLOCK) == 0)
            rank->doorbell = watch(rank, fds[LB_JOIN_DOORBELL], EV_PERSIST, on_doorbell);
        else
            lb_close(&fds[LB_JOIN_DOORBELL]);
        lb_rank_input_open(rank, only_pipe(fds[LB_JOIN_SOURCE]), only_pipe(fds[LB_JOIN_SINK]));
    }
    pid_t pid = rank->leader.pid;
    bool is_valid = size == sizeof packet && rank->calls.page && rank->doorbell && pid > 1 &&
                    getpgid(pid) == pid;
    int process = is_valid ? pidfd_open(pid, 0) : -1;
    if (process < 0 || !may_join(rank, packet.job)) {
        lb_close(&process);
        lb_log("process %d could not join a job", pid);
        free_rank(rank);
        return;
    }
    rank->exited = watch(rank, process, 0, on_exited);
    join(rank, packet);
}

void lb_host_rank_accept(lb_host_daemon *daemon, int fd)
{
    lb_host_rank *rank = lb_malloc(sizeof *rank);
    *rank = (lb_host_rank){.daemon = daemon, .input.until = LB_NEVER};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &rank->leader, &(socklen_t){sizeof rank->leader});
    rank->program = rank->leader;
    rank->connection = watch(rank, fd, 0, on_packet);
}
