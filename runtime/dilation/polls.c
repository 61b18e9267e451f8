/* Waiting for descriptors. */
#include "runtime/dilation/polls.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "runtime/dilation/account.h"
#include "runtime/dilation/interpose.h"

static LB_THREAD_LOCAL struct {
    unsigned activity;
    struct pollfd *fds; /* of the last poll that found nothing, with no activity since */
    nfds_t count, capacity;
} polled;

void lb_polls_note_activity(void)
{
    polled.activity++;
    polled.count = 0;
}

unsigned lb_polls_activity(void)
{
    return polled.activity;
}

void lb_polls_forget(void)
{
    free(polled.fds);
    polled.fds = NULL;
    polled.count = polled.capacity = 0;
}

static void remember(const struct pollfd *fds, nfds_t count)
{
    if (count > polled.capacity) {
        lb_polls_forget();
        polled.fds = calloc(2 * count, sizeof *fds);
        polled.capacity = polled.fds ? 2 * count : 0;
    }
    polled.count = count <= polled.capacity ? count : 0;
    if (polled.count)
        memcpy(polled.fds, fds, count * sizeof *fds);
}

static int finish(bool entered, int ready)
{
    if (ready > 0)
        lb_polls_note_activity();
    if (entered)
        lb_account_leave(ready > 0 ? LB_LEARNT_READINESS : LB_LEARNT_NOTHING);
    return ready;
}

/* A timeout runs from the thread's position. */
static const struct timespec *real_timeout(const struct timespec *timeout, struct timespec *real)
{
    if (lb_real_duration(timeout, real) != real)
        return timeout;
    if (lb_time_of(real) > 0)
        *real = lb_timespec_of(lb_time_of(real) + lb_account_lead());
    return real;
}

LB_EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                    const sigset_t *mask)
{
    struct timespec real;
    bool entered = lb_account_enter(LB_CALL_LOOKS, -1);
    return finish(entered, REAL(ppoll)(fds, count, real_timeout(timeout, &real), mask));
}

void lb_polls_await(lb_time longest)
{
    struct timespec timeout = lb_timespec_of(longest);
    if (polled.count)
        ppoll(polled.fds, polled.count, &timeout, NULL);
}

static int real_milliseconds(int timeout)
{
    if (!lb_dilation_page || timeout <= 0)
        return timeout;
    lb_time real = lb_page_stretch(lb_dilation_page, timeout * LB_MILLISECOND) + lb_account_lead();
    return real / LB_MILLISECOND >= INT_MAX ? INT_MAX : (int)((real - 1) / LB_MILLISECOND + 1);
}

LB_EXPORT int poll(struct pollfd *fds, nfds_t count, int timeout)
{
    bool entered = lb_account_enter(LB_CALL_LOOKS, -1);
    int ready = REAL(poll)(fds, count, real_milliseconds(timeout));
    if (entered && ready == 0 && timeout == 0)
        remember(fds, count);
    return finish(entered, ready);
}

/* What those become in a program built with _FORTIFY_SOURCE. */
// NOLINTBEGIN(bugprone-reserved-identifier)
LB_EXPORT int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t room);
LB_EXPORT int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t room)
{
    if (room / sizeof *fds < count)
        abort();
    return poll(fds, count, timeout);
}

LB_EXPORT int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                          const sigset_t *mask, size_t room);
LB_EXPORT int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                          const sigset_t *mask, size_t room)
{
    if (room / sizeof *fds < count)
        abort();
    return ppoll(fds, count, timeout, mask);
}
// NOLINTEND(bugprone-reserved-identifier)

LB_EXPORT int epoll_pwait(int fd, struct epoll_event *events, int most, int timeout,
                          const sigset_t *mask)
{
    bool entered = lb_account_enter(LB_CALL_LOOKS, -1);
    return finish(entered, REAL(epoll_pwait)(fd, events, most, real_milliseconds(timeout), mask));
}

LB_EXPORT int epoll_wait(int fd, struct epoll_event *events, int most, int timeout)
{
    return epoll_pwait(fd, events, most, timeout, NULL);
}

LB_EXPORT int pselect(int count, fd_set *readable, fd_set *writable, fd_set *odd,
                      const struct timespec *timeout, const sigset_t *mask)
{
    struct timespec real;
    bool entered = lb_account_enter(LB_CALL_LOOKS, -1);
    return finish(
        entered, REAL(pselect)(count, readable, writable, odd, real_timeout(timeout, &real), mask));
}

/* Linux's select leaves the rest of the timeout in its argument. */
LB_EXPORT int select(int count, fd_set *readable, fd_set *writable, fd_set *odd,
                     struct timeval *timeout)
{
    if (!lb_dilation_page || (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0)))
        return REAL(select)(count, readable, writable, odd, timeout);
    if (!timeout)
        return pselect(count, readable, writable, odd, NULL, NULL);
    lb_time allowed = lb_time_of(&(struct timespec){.tv_sec = timeout->tv_sec}) +
                      timeout->tv_usec * LB_MICROSECOND;
    lb_time began = lb_page_emulated(lb_dilation_page, lb_account_position());
    struct timespec left = lb_timespec_of(allowed);
    int ready = pselect(count, readable, writable, odd, &left, NULL);
    left =
        lb_timespec_of(began + allowed - lb_page_emulated(lb_dilation_page, lb_account_position()));
    TIMESPEC_TO_TIMEVAL(timeout, &left);
    return ready;
}
