/* A host's daemon. It stops and resumes ranks as the scheduler says, tells when their frames have
 * landed, and serves their calls. Without the scheduler it ends, and its ranks with it. */
#include <signal.h>
#include <sys/param.h>

#include "common/ipc/channel.h"
#include "common/log.h"
#include "common/memory.h"
#include "scheduler/host/state.h"

enum {
    SCHEDULER,
    LISTENER,
    FIRST_MEMBER
};

static lb_host host;
static lb_channel *scheduler;

static _Noreturn void give_up(const lb_error *error)
{
    lb_log("%s", error->text);
    lb_host_job *share = NULL;
    const lb_member *member = NULL;
    LIST_FOREACH (share, &host.shares, next)
        LIST_FOREACH (member, &share->members, next)
            kill(-member->leader.pid, SIGKILL);
    exit(1);
}

void lb_host_tell(json_t *message)
{
    lb_error error;
    if (!lb_channel_send(scheduler, message, &error))
        give_up(&error);
    json_decref(message);
}

static void take_orders(void)
{
    lb_error error;
    for (json_t *order = NULL; lb_channel_receive(scheduler, 0, &order, &error);) {
        if (!order)
            return;
        lb_host_obey(&host, order);
        json_decref(order);
    }
    give_up(&error);
}

/* Returns when to call it again. */
static lb_time tend_shares(void)
{
    lb_time due = LB_NEVER;
    for (lb_host_job *share = LIST_FIRST(&host.shares), *next = NULL; share; share = next) {
        next = LIST_NEXT(share, next);
        lb_member *member = NULL;
        LIST_FOREACH (member, &share->members, next) {
            lb_time again = lb_member_tend(member);
            due = MIN(due, again);
        }
        if (!LIST_EMPTY(&share->members)) {
            lb_time again = lb_share_drain(share);
            due = MIN(due, again);
            continue;
        }
        LIST_REMOVE(share, next);
        free(share->connections.all);
        free(share);
    }
    return due;
}

static size_t list_members(lb_member *first, lb_member ***all, size_t count)
{
    for (lb_member *member = first; member; member = LIST_NEXT(member, next)) {
        *all = lb_grown(*all, count, sizeof(lb_member *));
        (*all)[count++] = member;
    }
    return count;
}

static void take_turn(void)
{
    lb_time due = tend_shares();
    lb_member **members = NULL;
    size_t count = list_members(LIST_FIRST(&host.strangers), &members, 0);
    const lb_host_job *share = NULL;
    LIST_FOREACH (share, &host.shares, next)
        count = list_members(LIST_FIRST(&share->members), &members, count);
    size_t watches = FIRST_MEMBER + count * LB_MEMBER_WATCHES;
    struct pollfd *watched = lb_calloc(watches, sizeof *watched);
    watched[SCHEDULER] = (struct pollfd){lb_channel_fd(scheduler), POLLIN, 0};
    watched[LISTENER] = (struct pollfd){LB_GANG_LISTENER_FD, POLLIN, 0};
    for (size_t i = 0; i < count; i++)
        lb_member_watch(members[i], &watched[FIRST_MEMBER + i * LB_MEMBER_WATCHES]);
    struct timespec timeout = lb_timespec_of(due - lb_now());
    ppoll(watched, watches, due == LB_NEVER ? NULL : &timeout, NULL);
    for (size_t i = 0; i < count; i++)
        lb_member_serve(&host, members[i], &watched[FIRST_MEMBER + i * LB_MEMBER_WATCHES]);
    if (watched[SCHEDULER].revents)
        take_orders();
    if (watched[LISTENER].revents)
        lb_member_accept(&host, LB_GANG_LISTENER_FD);
    free(watched);
    free(members);
}

static bool set_up(int argc, char **argv, lb_error *error)
{
    if (argc != 3)
        return lb_bad_input(error, "usage: lambdabed-gang HOST_NUMBER SCHEDULER_SOCKET");
    return lb_connections_prepare(error) && (scheduler = lb_channel_connect(argv[2], error));
}

int main(int argc, char **argv)
{
    lb_error error;
    if (!set_up(argc, argv, &error))
        give_up(&error);
    (void)signal(SIGPIPE, SIG_IGN);
    lb_host_tell(json_pack("{ss si}", "op", "hello", "host", (int)strtol(argv[1], NULL, 10)));
    for (;;)
        take_turn();
}
