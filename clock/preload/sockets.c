#include "clock/preload/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/param.h>

#include "clock/preload/descriptors.h"
#include "clock/preload/polls.h"
#include "clock/preload/ports.h"
#include "clock/preload/transfers.h"
#include "clock/preload/waits.h"

#define BACKLOG_PAUSE (100 * LB_MICROSECOND) /* A full Unix listener gives no sign of room. */
#define KNOWN 65536

/* TCP_USER_TIMEOUT, which the timekeeper keeps in the kernel's place. */
static struct {
    uint32_t generation; /* of the descriptor, plus 1 */
    uint32_t milliseconds;
} user_timeouts[KNOWN];

static uint32_t user_timeout_of(int fd)
{
    return fd >= 0 && fd < KNOWN && user_timeouts[fd].generation == lb_descriptor_generation(fd) + 1
               ? user_timeouts[fd].milliseconds
               : 0;
}

static lb_tcp_query ask_about(const struct sockaddr_in *local, const struct sockaddr_in *remote,
                              lb_time user_timeout)
{
    lb_self.slot->query =
        (lb_tcp_query){{ntohl(local->sin_addr.s_addr), ntohl(remote->sin_addr.s_addr),
                        ntohs(local->sin_port), ntohs(remote->sin_port)},
                       .user_timeout = user_timeout};
    lb_notify_later(LB_NOTICE_TCP_QUERY);
    lb_park((lb_wait){0}, (lb_futex_wake){0}, (lb_outside){0});
    return lb_self.slot->query;
}

lb_time lb_round_trip(const struct sockaddr_in *local, const struct sockaddr_in *remote)
{
    return ask_about(local, remote, -1).round_trip;
}

/* False unless the socket has a connection over the emulated network. */
static bool ask_keeper(int fd, lb_time user_timeout, lb_tcp_query *answer)
{
    struct sockaddr_in local = {0};
    struct sockaddr_in remote = {0};
    if (lb_syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERNAME, &remote,
                   &(socklen_t){sizeof remote}) < 0 ||
        lb_syscall(SYS_getsockname, fd, &local, &(socklen_t){sizeof local}) < 0)
        return false;
    *answer = ask_about(&local, &remote, user_timeout);
    return answer->is_known;
}

static void apply_user_timeout(int fd)
{
    ask_keeper(fd, user_timeout_of(fd) * LB_MILLISECOND, &(lb_tcp_query){0});
}

static long connect_at_once(const lb_call *call)
{
    int fd = (int)call->arguments[0].value;
    long flags = lb_syscall(SYS_fcntl, fd, F_GETFL);
    lb_syscall(SYS_fcntl, fd, F_SETFL, flags | O_NONBLOCK);
    long result = lb_pass_on(call, false);
    lb_syscall(SYS_fcntl, fd, F_SETFL, flags);
    return result;
}

/* SA_RESTART does not hold for a socket with a timeout. */
static bool is_cut_short(lb_awakening outcome, lb_time deadline)
{
    return outcome == LB_INTERRUPTED || (outcome == LB_RESTARTED && deadline != LB_NEVER);
}

/* Asked again, the kernel tells how the attempt stands. */
long lb_on_connect(const lb_call *call)
{
    int fd = (int)call->arguments[0].value;
    lb_take_turn();
    lb_note_activity();
    lb_ports_before_connect(call);
    bool blocks = lb_descriptor_blocks(fd);
    long result = blocks ? connect_at_once(call) : lb_pass_on(call, false);
    if (user_timeout_of(fd))
        apply_user_timeout(fd);
    lb_time deadline = blocks ? lb_socket_deadline(fd, true) : LB_NEVER;
    while (blocks && (result == -EINPROGRESS || result == -EALREADY || result == -EAGAIN)) {
        if (lb_thread_now() >= deadline)
            return result == -EAGAIN ? result : -EINPROGRESS;
        lb_time again = lb_thread_now() + BACKLOG_PAUSE;
        if ((result = connect_at_once(call)) != -EALREADY && result != -EAGAIN)
            break;
        if (is_cut_short(
                lb_block_on(fd, POLLOUT, result == -EAGAIN ? MIN(again, deadline) : deadline),
                deadline))
            return -EINTR;
    }
    return result;
}

long lb_on_accept(const lb_call *call)
{
    int fd = (int)call->arguments[0].value;
    lb_take_turn_to_read();
    lb_time deadline = lb_socket_deadline(fd, false);
    while (lb_descriptor_blocks(fd) &&
           lb_syscall(SYS_poll, &((struct pollfd){fd, POLLIN, 0}), 1, 0) <= 0) {
        lb_awakening outcome = lb_block_on(fd, POLLIN, deadline);
        if (outcome == LB_TIMED_OUT || is_cut_short(outcome, deadline))
            return outcome == LB_TIMED_OUT ? -EAGAIN : -EINTR;
    }
    long result = lb_pass_on(call, false);
    if (result == -EAGAIN)
        lb_note_not_ready(fd, POLLIN);
    else
        lb_note_activity();
    return result;
}

static uint32_t microseconds(lb_time time)
{
    return (uint32_t)MIN(howmany(time, LB_MICROSECOND), UINT32_MAX);
}

static void mend_information(int fd, struct tcp_info *information, socklen_t size)
{
    lb_tcp_query answer;
    if (size < offsetof(struct tcp_info, tcpi_snd_ssthresh) || !ask_keeper(fd, -1, &answer))
        return;
    information->tcpi_rto = microseconds(answer.timeout);
    information->tcpi_rtt = microseconds(answer.round_trip);
    information->tcpi_rttvar = microseconds(answer.variation);
    if (size < offsetof(struct tcp_info, tcpi_busy_time))
        return;
    information->tcpi_min_rtt = microseconds(answer.min_round_trip);
    information->tcpi_delivery_rate = answer.delivery_rate;
}

static bool is_option(const lb_call *call, int level, int name)
{
    return (int)call->arguments[1].value == level && (int)call->arguments[2].value == name &&
           lb_process.role == LB_ROLE_PROGRAM &&
           lb_descriptor_kind_of((int)call->arguments[0].value) == LB_DESCRIPTOR_NETWORK;
}

long lb_on_get_option(const lb_call *call)
{
    int fd = (int)call->arguments[0].value;
    lb_take_turn_to_read();
    long result = lb_pass_on(call, false);
    socklen_t size = result == 0 ? *(socklen_t *)call->arguments[4].pointer : 0;
    if (size && is_option(call, IPPROTO_TCP, TCP_INFO))
        mend_information(fd, call->arguments[3].pointer, size);
    if (size == sizeof(uint32_t) && is_option(call, IPPROTO_TCP, TCP_USER_TIMEOUT))
        *(uint32_t *)call->arguments[3].pointer = user_timeout_of(fd);
    return result;
}

/* The kernel would time both of these by real time. Keep-alive probes are left out altogether. */
long lb_on_set_option(const lb_call *call)
{
    int fd = (int)call->arguments[0].value;
    lb_take_turn_to_read();
    lb_note_activity();
    bool is_sound = (socklen_t)call->arguments[4].value >= sizeof(int) && fd < KNOWN;
    if (is_sound && is_option(call, SOL_SOCKET, SO_KEEPALIVE))
        return 0;
    if (!is_sound || !is_option(call, IPPROTO_TCP, TCP_USER_TIMEOUT))
        return lb_pass_on(call, false);
    user_timeouts[fd].generation = lb_descriptor_generation(fd) + 1;
    user_timeouts[fd].milliseconds = *(const uint32_t *)call->arguments[3].pointer;
    apply_user_timeout(fd);
    return 0;
}
