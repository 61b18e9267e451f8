/* Ranks' joining and leaving, their calls, and their input. */
#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

#include "common/descriptors.h"
#include "common/log.h"
#include "common/memory.h"
#include "scheduler/host/state.h"

#define SIGNAL_PERIOD (200 * LB_MILLISECOND)

enum {
    LIFE,
    BELL,
    INPUT,
    INPUT_PIECE = 65536
};

void lb_member_accept(lb_host *host, int listener)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return;
    lb_member *member = lb_malloc(sizeof *member);
    *member = (lb_member){
        .connection = fd, .exited = -1, .bell = -1, .input = {-1, -1, .until = LB_NEVER}};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &member->leader, &(socklen_t){sizeof member->leader});
    member->program = member->leader;
    LIST_INSERT_HEAD(&host->strangers, member, next);
}

static json_t *about(const lb_member *member, const char *op)
{
    return lb_gang_with(lb_gang_message(op, member->share->job), "{si}", "rank", member->rank);
}

static void end_input(lb_member *member)
{
    lb_close(&member->input.source);
    lb_close(&member->input.sink);
}

/* What is left of its process group goes with it. */
static void drop(lb_member *member)
{
    if (member->share) {
        kill(-member->leader.pid, SIGKILL);
        lb_host_tell(about(member, "left"));
    }
    if (member->calls.page)
        munmap(member->calls.page, sizeof(lb_slots));
    lb_close(&member->connection);
    lb_close(&member->exited);
    lb_close(&member->bell);
    end_input(member);
    LIST_REMOVE(member, next);
    free(member);
}

/* A page that could shrink would kill the daemon at its next look. */
static lb_slots *map_page(int fd)
{
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) < 0 ||
        status.st_size != sizeof(lb_slots))
        return NULL;
    void *page = mmap(NULL, sizeof(lb_slots), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

static lb_host_job *share_of(lb_host *host, uint32_t job)
{
    lb_host_job *share = NULL;
    LIST_FOREACH (share, &host->shares, next)
        if (share->job == job)
            return share;
    share = lb_malloc(sizeof *share);
    *share = (lb_host_job){.job = job, .since = lb_now(), .drain.due = LB_NEVER};
    LIST_INSERT_HEAD(&host->shares, share, next);
    return share;
}

static void join(lb_host *host, lb_member *member)
{
    lb_joining joining;
    int fds[LB_JOIN_DESCRIPTORS] = {-1, -1, -1, -1};
    size_t count = LB_COUNT(fds);
    ssize_t size = lb_packet_receive(member->connection, &joining, sizeof joining, fds, &count);
    if (size > 0) {
        member->calls.page = map_page(fds[LB_JOIN_PAGE]);
        member->bell = fds[LB_JOIN_BELL];
        member->input.source = fds[LB_JOIN_SOURCE];
        member->input.sink = fds[LB_JOIN_SINK];
        lb_close(&fds[LB_JOIN_PAGE]);
    }
    pid_t pid = member->leader.pid;
    if (size != sizeof joining || !member->calls.page || pid <= 1 || getpgid(pid) != pid ||
        fcntl(member->bell, F_SETFL, O_NONBLOCK) < 0 || (member->exited = pidfd_open(pid, 0)) < 0) {
        lb_log("process %d could not join a job", pid);
        drop(member);
        return;
    }
    member->rank = joining.rank;
    member->share = share_of(host, joining.job);
    LIST_REMOVE(member, next);
    LIST_INSERT_HEAD(&member->share->members, member, next);
    if (!member->share->running)
        kill(-pid, SIGSTOP);
    lb_host_tell(lb_gang_with(about(member, "joined"), "{si}", "process", pid));
}

void lb_member_answer(lb_member *member, lb_service service)
{
    const lb_host_job *share = member->share;
    lb_time ran = share->ran + (share->running ? lb_now() - share->since : 0);
    lb_calls_answer(&member->calls, service,
                    &(lb_description){share->job, member->rank, share->turns, ran});
}

bool lb_member_lacks_input(const lb_member *member)
{
    int unread = 0;
    return ioctl(member->input.sink, FIONREAD, &unread) == 0 && unread == 0;
}

static void take_call(lb_member *member, lb_request request)
{
    lb_service service = request.service;
    if (service == LB_SERVICE_DESCRIBE ||
        (service == LB_SERVICE_INPUT && !lb_member_lacks_input(member))) {
        lb_member_answer(member, service);
        return;
    }
    if (getpgid(request.process) != member->leader.pid)
        request.process = request.thread = member->leader.pid;
    if (service == LB_SERVICE_START)
        member->program.pid = request.process;
    member->input.awaited |= service == LB_SERVICE_INPUT;
    lb_host_tell(lb_gang_with(about(member, "call"), "{si si si si}", "service", service,
                              "argument", request.argument, "process", request.process, "thread",
                              request.thread));
}

static void hear_bell(lb_member *member)
{
    char rings[256];
    if (read(member->bell, rings, sizeof rings) == 0)
        lb_close(&member->bell);
    lb_request requests[LB_SLOT_COUNT];
    size_t count = lb_calls_take(&member->calls, requests);
    for (size_t i = 0; i < count; i++)
        take_call(member, requests[i]);
}

static void end_wait(lb_member *member)
{
    if (member->input.awaited)
        lb_host_tell(about(member, "input"));
    member->input.awaited = false;
}

lb_time lb_member_tend(lb_member *member)
{
    if (!member->input.awaited || member->share->running ||
        lb_calls_are_open(&member->calls, LB_SERVICE_INPUT))
        return LB_NEVER;
    if (lb_now() >= member->input.until) {
        end_wait(member);
        return LB_NEVER;
    }
    if (lb_now() >= member->input.next_look) {
        member->input.next_look = lb_now() + SIGNAL_PERIOD;
        if (lb_process_is_signalled(&member->program))
            end_wait(member);
    }
    return MIN(member->input.next_look, member->input.until);
}

static void copy_input(lb_member *member)
{
    ssize_t size = splice(member->input.source, NULL, member->input.sink, NULL, INPUT_PIECE,
                          SPLICE_F_NONBLOCK);
    if (size < 0 && errno == EAGAIN) {
        member->input.stalled = !member->input.stalled;
        return;
    }
    if (size <= 0)
        end_input(member);
    member->input.pieces++;
    lb_member_answer(member, LB_SERVICE_INPUT);
    end_wait(member);
}

void lb_member_watch(const lb_member *member, struct pollfd watched[LB_MEMBER_WATCHES])
{
    watched[LIFE] = (struct pollfd){member->share ? member->exited : member->connection, POLLIN, 0};
    watched[BELL] = (struct pollfd){member->bell, POLLIN, 0};
    watched[INPUT] = member->input.stalled ? (struct pollfd){member->input.sink, POLLOUT, 0}
                                           : (struct pollfd){member->input.source, POLLIN, 0};
}

void lb_member_serve(lb_host *host, lb_member *member, const struct pollfd *watched)
{
    if (watched[BELL].revents)
        hear_bell(member);
    if (watched[INPUT].revents)
        copy_input(member);
    if (watched[LIFE].revents && member->share)
        drop(member);
    else if (watched[LIFE].revents)
        join(host, member);
}
