#include "clock/preload/waits.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "clock/preload/descriptors.h"
#include "clock/preload/meter.h"
#include "clock/preload/signals.h"
#include "clock/preload/timers.h"

#define REMEMBERED 1024
#define MAX_RETRIES 8 /* of a call that checkpoints keep interrupting, though it does not sleep */

/* Nothing is ever taken out of the set. A descriptor that is no longer of interest only causes a
 * needless waking, and one that is closed leaves by itself. */
typedef struct {
    int fd;
    uint32_t generation, events;
} member;

static LB_THREAD_LOCAL struct {
    int fd; /* 0 until it is needed */
    lb_scratch members;
} set;

/* This and the next two return 0 or a negative errno. */
static long open_set(void)
{
    if (set.fd)
        return 0;
    if (!lb_scratch_reserve(&set.members, REMEMBERED * sizeof(member)))
        return -ENOMEM;
    long result = lb_syscall(SYS_epoll_create1, EPOLL_CLOEXEC);
    if (!lb_descriptor_hide((int)result, &set.fd))
        return result;
    struct epoll_event event = {EPOLLIN | EPOLLET,
                                {.u64 = (uint64_t)(lb_self.slot - lb_process.part->slots)}};
    result = lb_syscall(SYS_epoll_ctl, lb_process.watches, EPOLL_CTL_ADD, set.fd, &event);
    if (result < 0)
        lb_wait_set_forget();
    return result;
}

/* poll's and epoll's events have the same numbers. */
static long watch(int fd, uint32_t events)
{
    member *known = (member *)set.members.bytes + fd % REMEMBERED;
    member wanted = {fd, lb_descriptor_generation(fd), events | EPOLLERR};
    bool is_member = known->fd == fd && known->generation == wanted.generation && known->events;
    if (is_member && (known->events & wanted.events) == wanted.events)
        return 0;
    wanted.events |= is_member ? known->events : 0;
    struct epoll_event event = {.events = wanted.events | EPOLLET};
    long result =
        lb_syscall(SYS_epoll_ctl, set.fd, is_member ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, &event);
    if (result == -EEXIST) {
        event.events |= EPOLLIN | EPOLLOUT; /* What it was watched for has been forgotten. */
        result = lb_syscall(SYS_epoll_ctl, set.fd, EPOLL_CTL_MOD, fd, &event);
    }
    if (result == 0)
        *known = wanted;
    /* epoll refuses a file and a closed descriptor, but neither's readiness ever changes. */
    return result == -EPERM || result == -EBADF ? 0 : result;
}

static long watch_all(const struct pollfd *descriptors, size_t count)
{
    long result = count ? open_set() : 0;
    for (size_t i = 0; i < count && result == 0; i++)
        if (descriptors[i].fd >= 0)
            result = watch(descriptors[i].fd, (uint16_t)descriptors[i].events);
    return result;
}

static const char *explain_polling(long refusal)
{
#define POLLED "polled in real time, as "
    switch (-refusal) {
    case EMFILE:
        return POLLED "it had no descriptor left for the clock; raise `ulimit -n`";
    case ENOSPC:
        return POLLED "its user may watch no more descriptors; raise fs.epoll.max_user_watches";
    case ELOOP:
    case EINVAL:
        return POLLED "its epoll sets are nested too deeply, or too many threads share a "
                      "descriptor; use fewer";
    default:
        return POLLED "the machine is short of memory or files; end other programs";
    }
}

void lb_wait_set_forget(void)
{
    if (set.fd)
        lb_descriptor_close_hidden(&set.fd);
    set.fd = 0;
    lb_scratch_release(&set.members);
}

/* A loop that polls waits for its neighbours too, and is not blocked. */
static void show_call(const lb_wait *wait)
{
    if (!lb_self.call || wait->for_neighbours)
        return;
    lb_blocked_call *shown = &lb_self.slot->blocked;
    *shown = (lb_blocked_call){lb_self.call_serial, lb_self.call->number, .until = wait->deadline};
    memcpy(shown->arguments, lb_self.call->arguments, sizeof shown->arguments);
}

/* Its slot may be in another part, so the timekeeper looks. The caller keeps its turn. */
lb_blocked_call lb_blocked_call_of(pid_t thread)
{
    lb_thread_slot *slot = lb_self.slot;
    lb_take_turn();
    slot->asks_about = thread;
    lb_notify(LB_NOTICE_CALL_QUERY);
    while (slot->asks_about)
        lb_syscall(SYS_futex, &slot->asks_about, FUTEX_WAIT, thread, NULL);
    lb_blocked_call call = slot->blocked;
    slot->blocked.serial = 0;
    return call;
}

lb_awakening lb_block(const lb_blocking *blocking)
{
    lb_outside outside = blocking->outside;
    lb_self.credit = 0;
    long refusal = watch_all(blocking->descriptors, blocking->count);
    if (refusal)
        lb_note_escape(lb_process.name, explain_polling(refusal));
    /* A signalfd looks ready only to its own process. The timekeeper tells of signals from the
     * clock, so these looks find only those from outside, which come by real time anyway. */
    if (refusal || (blocking->count && lb_process.has_signalfd))
        outside.pause = LB_OUTSIDE_PAUSE;
    lb_wait wait = {MAX(MIN(blocking->deadline, lb_timers_next()), 1), blocking->futex,
                    blocking->count > 0, blocking->for_neighbours};
    if (lb_process.role == LB_ROLE_LAUNCHER) {
        outside.deadline.nanoseconds = blocking->deadline == LB_NEVER ? 0 : wait.deadline;
        wait.deadline = LB_NEVER;
    }
    uint64_t saved_mask = blocking->signal_mask ? lb_signals_set_mask(*blocking->signal_mask) : 0;
    show_call(&wait);
    strncpy(lb_self.slot->library_call, lb_self.library_call ? lb_self.library_call : "",
            sizeof lb_self.slot->library_call - 1);
    unsigned woken_by = lb_park(wait, (lb_futex_wake){0}, outside);
    lb_self.slot->blocked.serial = 0;
    lb_self.slot->library_call[0] = '\0';
    lb_awakening outcome = woken_by & LB_WOKEN_BY_NEIGHBOUR ? LB_AWAKE_BY_NEIGHBOUR : LB_AWAKE;
    if (lb_thread_now() >= blocking->deadline)
        outcome = LB_TIMED_OUT;
    if (woken_by & LB_WOKEN_BY_FUTEX)
        outcome = LB_AWAKE_BY_FUTEX;
    else if (lb_self.deferred_signals)
        outcome = lb_signals_run_handlers() ? LB_RESTARTED : LB_INTERRUPTED;
    if (blocking->signal_mask)
        lb_signals_set_mask(saved_mask);
    return outcome;
}

lb_awakening lb_block_on(int fd, short events, lb_time deadline)
{
    return lb_block(&(lb_blocking){
        .deadline = deadline, .descriptors = &(struct pollfd){fd, events, 0}, .count = 1});
}

lb_time lb_deadline_after(const struct timespec *duration)
{
    return duration ? lb_thread_now() + lb_time_of(duration) : LB_NEVER;
}

static void note_wait_outside(long number)
{
    char what[80];
    snprintf(what, sizeof what, "waited in system call %ld, which the clock cannot follow", number);
    lb_note_escape(lb_process.name, what);
}

static long sleeps_so_far(void)
{
    struct rusage usage = {0};
    lb_syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* Some calls, such as sendfile, give up at a signal even if they would not have slept. */
static long retry_unless_it_sleeps(const lb_call *call)
{
    long result = -EINTR;
    long sleeps = sleeps_so_far();
    for (int retries = 0; result == -EINTR && retries < MAX_RETRIES && !lb_self.deferred_signals &&
                          sleeps_so_far() == sleeps;
         retries++)
        result = lb_call_make(call);
    return result;
}

/* No handler restarts a call in the kernel, so a checkpoint interrupts one that sleeps. */
static long complete(const lb_call *call, long result, bool is_excused)
{
    bool is_away = false;
    if (result == -EINTR && !is_excused && lb_process.role == LB_ROLE_PROGRAM)
        result = retry_unless_it_sleeps(call);
    for (; result == -EINTR; result = lb_call_make(call)) {
        if (lb_self.deferred_signals) {
            lb_take_turn();
            is_away = false;
            if (!lb_signals_run_handlers())
                break;
        } else if (!is_away) {
            if (!is_excused && lb_process.role == LB_ROLE_PROGRAM)
                note_wait_outside(call->number);
            lb_go_away();
            is_away = is_excused = true;
        }
    }
    if (is_away)
        lb_take_turn();
    return result;
}

long lb_pass_on(const lb_call *call, bool is_excused)
{
    return complete(call, lb_call_make(call), is_excused);
}

long lb_pass_on_charged(const lb_call *call)
{
    lb_meter_start();
    long result = lb_call_make(call);
    lb_meter_stop(0);
    return complete(call, result, false);
}
