#include "clock/preload/polls.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/select.h>

#include "clock/preload/meter.h"
#include "clock/preload/signals.h"
#include "clock/preload/waits.h"

/* Emulated times. A pass of a polling loop costs the first. */
#define POLL_TIME 100
#define MAX_PASS_WORK                                                                              \
    (2 * LB_MICROSECOND) /* With more between two polls, the program computes.                     \
                          */
#define PASSES_BEFORE_SKIPPING 3
#define SKIPS_A_WAIT 64
#define MIN_SKIP LB_MICROSECOND
#define MAX_SKIP LB_MILLISECOND

/* What the thread last polled without finding anything: one list, and after it one lone descriptor,
 * since a progress loop may use both poll and an epoll set. */
static LB_THREAD_LOCAL struct {
    lb_scratch memory;
    size_t count; /* in the list */
    struct pollfd lone;
    uint64_t list_turn, lone_turn; /* in which nothing was ready, and nothing has happened since */
} polled;

static LB_THREAD_LOCAL struct {
    unsigned passes;
    lb_time began, cpu_time;
} loop;

static LB_THREAD_LOCAL lb_scratch selected;

static const struct timespec no_time;

static LB_THREAD_LOCAL unsigned activity;

unsigned lb_activity(void)
{
    return activity;
}

void lb_note_activity(void)
{
    activity++;
    polled.list_turn = polled.lone_turn = 0;
    loop.passes = 0;
}

void lb_polls_forget(void)
{
    lb_scratch_release(&polled.memory);
    lb_scratch_release(&selected);
    polled.count = 0;
    polled.lone.events = 0;
    lb_note_activity();
}

/* Inside a library, only the library knows when a whole pass has found nothing. */
static void note_miss(void)
{
    if (!lb_is_in_library() && lb_process.role == LB_ROLE_PROGRAM)
        lb_note_missed_poll();
}

void lb_note_not_ready(int fd, short events)
{
    if (lb_is_in_library())
        return;
    polled.lone = (struct pollfd){fd, events, 0};
    polled.lone_turn = lb_self.turns;
    note_miss();
}

static long poll_now(struct pollfd *descriptors, size_t count)
{
    long ready = 0;
    while ((ready = lb_syscall(SYS_poll, descriptors, count, 0)) == -EINTR)
        continue;
    return ready;
}

/* Returns false, without sleeping, if something is ready. What was polled is then forgotten, in
 * case nobody polls it again. */
static bool sleep_on_polled(lb_time deadline, lb_awakening *outcome)
{
    struct pollfd *all = polled.count ? polled.memory.bytes : &polled.lone;
    size_t count = polled.count + (polled.lone.events != 0);
    if (polled.count)
        all[polled.count] = polled.lone;
    bool is_quiet = (!polled.count || polled.list_turn == lb_self.turns) &&
                    (!polled.lone.events || polled.lone_turn == lb_self.turns);
    if (!is_quiet && poll_now(all, count) != 0) {
        polled.count = 0;
        polled.lone.events = 0;
        return false;
    }
    *outcome = lb_block(&(lb_blocking){
        .deadline = deadline, .descriptors = all, .count = count, .for_neighbours = true});
    return true;
}

/* A thread that is going to sleep is woken by all that arrives while it pays for its work. So it
 * needs a turn for a poll only if something is ready already. Real time decides whether it still
 * has its turn, so runs that are to repeat exactly do without this. */
static bool may_look_early(void)
{
    return lb_self.will_wait && lb_self.has_turn && lb_process.speed > 0 && !lb_may_read();
}

void lb_await_polled(lb_time longest)
{
    lb_awakening outcome = LB_AWAKE;
    if (!may_look_early())
        lb_take_turn_to_read();
    sleep_on_polled(lb_thread_now() + longest, &outcome);
}

/* A turn for every pass would be far too slow. So a loop that does little but poll sleeps for a
 * small part of its wait so far, and is woken exactly when what it polls becomes ready. If nothing
 * comes, the time slept is a credit, on which the next passes run while the clock stands still. So
 * a loop of a fixed number of passes takes its true time too, to within that small part. */
void lb_note_missed_poll(void)
{
    if (lb_self.cpu_time - loop.cpu_time > MAX_PASS_WORK || !loop.passes++) {
        loop.passes = 1;
        loop.began = lb_thread_now();
    }
    lb_spend(POLL_TIME);
    lb_self.may_read_late = false;
    if (!lb_self.credit && loop.passes > PASSES_BEFORE_SKIPPING) {
        lb_take_turn();
        lb_time began = lb_thread_now();
        lb_time skip = MIN(MAX((began - loop.began) / SKIPS_A_WAIT, MIN_SKIP), MAX_SKIP);
        lb_awakening outcome = LB_AWAKE;
        while (outcome == LB_AWAKE && sleep_on_polled(began + skip, &outcome))
            continue;
        lb_self.credit = outcome == LB_TIMED_OUT ? skip : 0;
    }
    loop.cpu_time = lb_self.cpu_time;
    lb_self.credit_ends = loop.cpu_time + MAX_PASS_WORK + POLL_TIME;
}

static bool is_instant(const struct timespec *timeout)
{
    return timeout && !timeout->tv_sec && !timeout->tv_nsec;
}

static bool is_valid(const struct timespec *timeout)
{
    return !timeout ||
           (timeout->tv_sec >= 0 && timeout->tv_nsec >= 0 && timeout->tv_nsec < LB_SECOND);
}

static long found(long ready)
{
    lb_self.credit = 0;
    lb_note_activity();
    return ready;
}

static bool is_last_list(const struct pollfd *descriptors, size_t count)
{
    return count == polled.count &&
           memcmp(descriptors, polled.memory.bytes, count * sizeof *descriptors) == 0;
}

/* Open MPI's libevent serves ready descriptors from a random one on, by a seed that it takes from
 * the date. A run that is to repeat exactly is therefore shown only the first, and the rest later.
 */
static long keep_first_ready(struct pollfd *descriptors, size_t count)
{
    bool has_one = false;
    for (struct pollfd *each = descriptors; each < descriptors + count; each++) {
        if (has_one)
            each->revents = 0;
        has_one |= each->revents != 0;
    }
    return 1;
}

static long poll_once(struct pollfd *descriptors, size_t count)
{
    if (!may_look_early())
        lb_take_turn_to_read();
    bool is_same = count && is_last_list(descriptors, count);
    long ready = is_same && polled.list_turn == lb_self.turns ? 0 : poll_now(descriptors, count);
    if (ready && !lb_may_read()) {
        lb_take_turn();
        ready = poll_now(descriptors, count);
    }
    if (ready > 1 && lb_process.speed == 0 && lb_self.library_depth)
        ready = keep_first_ready(descriptors, count);
    if (ready)
        return found(ready);
    if (!is_same && lb_scratch_reserve(&polled.memory, (count + 1) * sizeof *descriptors)) {
        memcpy(polled.memory.bytes, descriptors, count * sizeof *descriptors);
        polled.count = count;
    }
    polled.list_turn = lb_is_in_library() ? lb_self.turns : 0;
    note_miss();
    return 0;
}

long lb_poll(struct pollfd *descriptors, size_t count, const struct timespec *timeout,
             const uint64_t *mask)
{
    if (!is_valid(timeout))
        return -EINVAL;
    if (is_instant(timeout) && !mask)
        return poll_once(descriptors, count);
    lb_take_turn_to_read();
    lb_blocking blocking = {.deadline = lb_deadline_after(timeout),
                            .descriptors = descriptors,
                            .count = count,
                            .signal_mask = mask};
    for (lb_awakening outcome = LB_AWAKE;; outcome = lb_block(&blocking)) {
        if (outcome >= LB_INTERRUPTED)
            return -EINTR;
        long ready = count ? poll_now(descriptors, count) : 0;
        if (ready || outcome == LB_TIMED_OUT)
            return found(ready);
    }
}

static long miss_in(struct pollfd set)
{
    polled.lone = (struct pollfd){set.fd, set.events, 0};
    polled.lone_turn = lb_self.turns;
    note_miss();
    return 0;
}

long lb_epoll_wait(int fd, struct epoll_event *events, int room, const struct timespec *timeout,
                   const uint64_t *mask)
{
    if (!is_valid(timeout))
        return -EINVAL;
    struct pollfd set = {fd, POLLIN, 0};
    if (is_instant(timeout) && !mask && may_look_early() && !poll_now(&set, 1))
        return miss_in(set);
    lb_take_turn_to_read();
    lb_blocking blocking = {.deadline = lb_deadline_after(timeout),
                            .descriptors = &set,
                            .count = 1,
                            .signal_mask = mask};
    for (lb_awakening outcome = LB_AWAKE;; outcome = lb_block(&blocking)) {
        if (outcome >= LB_INTERRUPTED)
            return -EINTR;
        long ready = lb_syscall(SYS_epoll_wait, fd, events, room, 0);
        if (ready || outcome == LB_TIMED_OUT)
            return found(ready);
        if (is_instant(timeout) && !mask)
            return miss_in(set);
    }
}

const struct timespec *lb_milliseconds(int timeout, struct timespec *room)
{
    *room = lb_timespec_of(timeout * LB_MILLISECOND);
    return timeout < 0 ? NULL : room;
}

/* The kernel's ppoll and select write back the time that is left. */
static lb_time time_left(lb_time deadline)
{
    lb_time left = deadline - lb_thread_now();
    return MAX(left, 0);
}

long lb_on_poll(const lb_call *call)
{
    struct pollfd *descriptors = call->arguments[0].pointer;
    size_t count = (uint32_t)call->arguments[1].value;
    if (call->number == SYS_poll)
        return lb_poll(descriptors, count,
                       lb_milliseconds((int)call->arguments[2].value, &(struct timespec){0}), NULL);
    struct timespec *timeout = call->arguments[2].pointer;
    lb_time deadline = lb_deadline_after(timeout);
    long result = lb_poll(descriptors, count, timeout, call->arguments[3].pointer);
    if (timeout && result != -EINVAL)
        *timeout = lb_timespec_of(time_left(deadline));
    return result;
}

long lb_on_epoll_wait(const lb_call *call)
{
    struct timespec room;
    const struct timespec *timeout = call->number == SYS_epoll_pwait2
                                         ? call->arguments[3].pointer
                                         : lb_milliseconds((int)call->arguments[3].value, &room);
    return lb_epoll_wait((int)call->arguments[0].value, call->arguments[1].pointer,
                         (int)call->arguments[2].value, timeout,
                         call->number == SYS_epoll_wait ? NULL : call->arguments[4].pointer);
}

static bool has_bit(const uint64_t *set, int fd)
{
    return set && set[fd / 64] >> fd % 64 & 1;
}

static long select_by_poll(int end, uint64_t *const *sets, const struct timespec *timeout,
                           const uint64_t *mask)
{
    static const short asked[] = {POLLIN, POLLOUT, POLLPRI};
    static const short meant[] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};
    struct pollfd *list =
        end < 0 ? NULL : lb_scratch_reserve(&selected, (size_t)end * sizeof *list);
    size_t count = 0;
    if (!list)
        return end < 0 ? -EINVAL : -ENOMEM;
    for (int fd = 0; fd < end; fd++) {
        list[count] = (struct pollfd){.fd = fd};
        for (size_t k = 0; k < 3; k++)
            list[count].events = (short)(list[count].events | has_bit(sets[k], fd) * asked[k]);
        count += list[count].events != 0;
    }
    long result = lb_poll(list, count, timeout, mask);
    for (size_t i = 0; i < count && result > 0; i++)
        result = list[i].revents & POLLNVAL ? -EBADF : result;
    long ready = 0;
    for (size_t i = 0; i < count && result >= 0; i++) {
        for (size_t k = 0; k < 3; k++) {
            int fd = list[i].fd;
            if (has_bit(sets[k], fd) && !(list[i].revents & meant[k]))
                sets[k][fd / 64] &= ~(UINT64_C(1) << fd % 64);
            ready += has_bit(sets[k], fd);
        }
    }
    return result < 0 ? result : ready;
}

long lb_on_select(const lb_call *call)
{
    uint64_t *const sets[] = {call->arguments[1].pointer, call->arguments[2].pointer,
                              call->arguments[3].pointer};
    bool is_plain = call->number == SYS_select; /* in microseconds, and without a mask */
    lb_time unit = is_plain ? LB_MICROSECOND : 1;
    struct timespec *given = call->arguments[4].pointer;
    const uint64_t *const *mask = is_plain ? NULL : call->arguments[5].pointer;
    struct timespec timeout = no_time;
    if (given && (given->tv_sec < 0 || given->tv_nsec < 0))
        return -EINVAL;
    if (given)
        timeout = lb_timespec_of(lb_time_of(&(struct timespec){.tv_sec = given->tv_sec}) +
                                 given->tv_nsec * unit);
    lb_time deadline = lb_deadline_after(&timeout);
    long result = select_by_poll((int)call->arguments[0].value, sets, given ? &timeout : NULL,
                                 mask ? *mask : NULL);
    if (given) {
        *given = lb_timespec_of(time_left(deadline));
        given->tv_nsec /= unit;
    }
    return result;
}
