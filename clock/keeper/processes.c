#include "clock/keeper/processes.h"

#include <search.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clock/keeper/thread_scheduler.h"
#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"

struct lb_processes {
    lb_keeper *keeper;
    lb_process_events events;
    LIST_HEAD(, lb_process) living, unused;
    void *by_id; /* a search tree of the living */
};

/* A process begins with its id, so a bare id serves as a key. */
static int compare_ids(const void *a, const void *b)
{
    _Static_assert(offsetof(lb_process, id) == 0, "a process is its own key");
    pid_t first = *(const pid_t *)a;
    pid_t second = *(const pid_t *)b;
    return (first > second) - (first < second);
}

static lb_process *find(const lb_processes *all, pid_t id)
{
    lb_process **found = tfind(&id, &all->by_id, compare_ids);
    return found ? *found : NULL;
}

uid_t lb_user_of_process(pid_t id)
{
    struct stat status = {.st_uid = (uid_t)-1};
    stat(lb_path_of("/proc/%d", id).text, &status);
    return status.st_uid;
}

/* kill(-1) does not reach other users' processes, unless root calls it. */
static void follow_kill_of_all(const lb_process *sender, int number)
{
    uid_t user = lb_user_of_process(sender->id);
    lb_process *each = NULL;
    LIST_FOREACH (each, &sender->all->living, next)
        if (lb_member_reaches(sender->member, each->member) &&
            (user == 0 || user == lb_user_of_process(each->id)))
            sender->all->events.signalled(each, number);
}

static void follow_kill_of_group(const lb_process *sender, pid_t group, int number)
{
    lb_process *each = NULL;
    LIST_FOREACH (each, &sender->all->living, next)
        if (lb_member_reaches(sender->member, each->member) && getpgid(each->id) == group)
            sender->all->events.signalled(each, number);
}

void lb_process_follow_kill(const lb_process *sender, pid_t target, int number)
{
    lb_process *one = find(sender->all, target);
    if (target == -1)
        follow_kill_of_all(sender, number);
    else if (target < -1)
        follow_kill_of_group(sender, -target, number);
    else if (one && lb_member_reaches(sender->member, one->member))
        sender->all->events.signalled(one, number);
}

void lb_process_tell_parent(const lb_process *child)
{
    lb_process_follow_kill(child, MAX(child->parent, 0), SIGCHLD);
}

/* The scheduler's signals miss a process that has left its rank's group, as one under `timeout`
 * has. So the clock keeps it to the rank's time slices. */
void lb_process_follow_switch(const lb_process *daemon, pid_t rank, int number)
{
    if (number != SIGSTOP && number != LB_FREEZE_SIGNAL && number != SIGCONT)
        return;
    lb_process *each = NULL;
    LIST_FOREACH (each, &daemon->all->living, next) {
        if ((each->id != rank && each->rank != rank) ||
            !lb_member_reaches(daemon->member, each->member))
            continue;
        each->rank = rank;
        daemon->all->events.set_frozen(each, number != SIGCONT);
    }
}

static void release_descendants(const lb_process *rank)
{
    lb_process *each = NULL;
    LIST_FOREACH (each, &rank->all->living, next) {
        if (each->rank != rank->id)
            continue;
        each->rank = 0;
        rank->all->events.set_frozen(each, false);
    }
}

static void on_death(lb_watch *death)
{
    lb_process *dead = LB_CONTAINER(death, lb_process, death);
    lb_processes *all = dead->all;
    if (death->fd < 0)
        return;
    lb_debug("process %d has ended", dead->id);
    all->events.ended(dead);
    lb_close(&death->fd);
    tdelete(dead, &all->by_id, compare_ids);
    LIST_REMOVE(dead, next);
    LIST_INSERT_HEAD(&all->unused, dead, next);
    if (dead->rank == dead->id)
        release_descendants(dead);
    lb_process_tell_parent(dead);
    all->keeper->must_look = true;
}

lb_process *lb_processes_add(lb_processes *all, pid_t id, pid_t parent)
{
    lb_process *one = find(all, id);
    if (one)
        return one;
    int death = pidfd_open(id, 0);
    if (death < 0)
        return NULL;
    if ((one = LIST_FIRST(&all->unused)))
        LIST_REMOVE(one, next);
    else
        one = lb_malloc(sizeof *one);
    const lb_process *maker = find(all, parent);
    *one = (lb_process){.id = id,
                        .parent = parent,
                        .rank = maker ? maker->rank : 0,
                        .death = {death, on_death},
                        .all = all};
    LIST_INSERT_HEAD(&all->living, one, next);
    tsearch(one, &all->by_id, compare_ids);
    lb_keeper_watch(all->keeper, &one->death, EPOLLIN);
    return one;
}

lb_processes *lb_processes_new(lb_keeper *keeper, const lb_process_events *events)
{
    lb_processes *all = lb_malloc(sizeof *all);
    *all = (lb_processes){.keeper = keeper, .events = *events};
    return all;
}
