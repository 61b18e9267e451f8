#include "clock/preload/transfers.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "clock/preload/clocks.h"
#include "clock/preload/descriptors.h"
#include "clock/preload/early_sends.h"
#include "clock/preload/meter.h"
#include "clock/preload/polls.h"
#include "clock/preload/waits.h"

static void take_turn_to(bool sends)
{
    if (sends)
        lb_take_turn();
    else
        lb_take_turn_to_read();
}

lb_time lb_socket_deadline(int fd, bool sends)
{
    struct timeval timeout = {0};
    lb_syscall(SYS_getsockopt, fd, SOL_SOCKET, sends ? SO_SNDTIMEO : SO_RCVTIMEO, &timeout,
               &(socklen_t){sizeof timeout});
    struct timespec duration = {timeout.tv_sec, timeout.tv_usec * LB_MICROSECOND};
    return lb_deadline_after(timeout.tv_sec || timeout.tv_usec ? &duration : NULL);
}

/* What is left of one of the vectors after so many bytes; its length is 0 if none is. */
static struct iovec rest_after(const struct iovec *vectors, size_t count, size_t done)
{
    for (size_t i = 0; i < count; done -= vectors[i++].iov_len)
        if (done < vectors[i].iov_len)
            return (struct iovec){(char *)vectors[i].iov_base + done, vectors[i].iov_len - done};
    return (struct iovec){0};
}

static bool is_stream(int fd)
{
    int type = 0;
    lb_syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    return type == SOCK_STREAM;
}

static long try_socket(int fd, bool sends, struct msghdr *message, int flags)
{
    long size = lb_syscall(sends ? SYS_sendmsg : SYS_recvmsg, fd, message, flags | MSG_DONTWAIT);
    if (size >= 0) {
        lb_note_activity();
        lb_self.credit = 0;
    }
    if (size >= 0 && !sends && message->msg_controllen)
        lb_clocks_restamp(message);
    return size;
}

/* `done` bytes have gone through, and the call is one that waits for the rest. */
static long finish_socket(int fd, bool sends, struct msghdr *message, int flags, size_t done)
{
    lb_time deadline = lb_socket_deadline(fd, sends);
    bool wants_all = sends || (flags & MSG_WAITALL && !(flags & MSG_PEEK) && is_stream(fd));
    for (;;) {
        struct iovec rest = rest_after(message->msg_iov, message->msg_iovlen, done);
        if (done && (!wants_all || !rest.iov_len))
            return (long)done;
        long size = try_socket(
            fd, sends, done ? &(struct msghdr){.msg_iov = &rest, .msg_iovlen = 1} : message, flags);
        if (size > 0) {
            done += (size_t)size;
            continue;
        }
        lb_awakening outcome =
            size == -EAGAIN ? lb_block_on(fd, sends ? POLLOUT : POLLIN, deadline) : LB_TIMED_OUT;
        if (outcome == LB_INTERRUPTED ||
            (outcome == LB_RESTARTED && (done || deadline != LB_NEVER)))
            return done ? (long)done : -EINTR;
        if (outcome == LB_TIMED_OUT)
            return done ? (long)done : size;
    }
}

/* MPI and our own libraries charge for their messages themselves. */
static void charge_message(int fd)
{
    if (!lb_is_in_library() && lb_process.role == LB_ROLE_PROGRAM &&
        lb_descriptor_kind_of(fd) == LB_DESCRIPTOR_NETWORK)
        lb_spend(lb_process.page->overhead);
}

long lb_socket_transfer(int fd, bool sends, struct msghdr *message, int flags)
{
    if (sends)
        charge_message(fd);
    if (sends)
        lb_prepare_send(fd);
    else
        lb_take_turn_to_read();
    long size = try_socket(fd, sends, message, flags);
    bool is_short = size == -EAGAIN ||
                    (size > 0 && (sends || flags & MSG_WAITALL) &&
                     rest_after(message->msg_iov, message->msg_iovlen, (size_t)size).iov_len);
    if (is_short && !(flags & (MSG_DONTWAIT | MSG_ERRQUEUE)) && lb_descriptor_blocks(fd))
        size = finish_socket(fd, sends, message, flags, (size_t)MAX(size, 0));
    else if (size == -EAGAIN)
        lb_note_not_ready(fd, sends ? POLLOUT : POLLIN);
    if (size > 0 && !sends)
        charge_message(fd);
    return size;
}

/* Returns 0 once it is ready, or else the call's result. */
static long await_ready(int fd, short events)
{
    while (lb_syscall(SYS_poll, &((struct pollfd){fd, events, 0}), 1, 0) <= 0)
        if (lb_block_on(fd, events, LB_NEVER) == LB_INTERRUPTED)
            return -EINTR;
    return 0;
}

/* A pipe that is ready has room for one page. */
static long write_in_pieces(int fd, const struct iovec *vectors, size_t count, size_t piece)
{
    size_t done = 0;
    for (struct iovec rest; (rest = rest_after(vectors, count, done)).iov_len;) {
        lb_call write = {
            SYS_write, {{fd}, {.pointer = rest.iov_base}, {(long)MIN(rest.iov_len, piece)}}, NULL};
        long size = await_ready(fd, POLLOUT);
        size = size < 0 ? size : lb_pass_on(&write, true);
        if (size <= 0)
            return done ? (long)done : size;
        done += (size_t)size;
    }
    return (long)done;
}

/* The wrong end of a pipe is never ready, and the call fails at once. */
static bool would_wait(int fd, bool sends)
{
    long flags = lb_syscall(SYS_fcntl, fd, F_GETFL);
    return !(flags & O_NONBLOCK) && (flags & O_ACCMODE) != (sends ? O_RDONLY : O_WRONLY);
}

static long transfer_pollable(const lb_call *call, bool sends, const struct iovec *vectors,
                              size_t count)
{
    int fd = (int)call->arguments[0].value;
    short events = sends ? POLLOUT : POLLIN;
    take_turn_to(sends);
    long size = 0;
    bool blocks = rest_after(vectors, count, 0).iov_len && would_wait(fd, sends);
    if (blocks && sends && rest_after(vectors, count, PIPE_BUF).iov_len)
        size = write_in_pieces(fd, vectors, count, PIPE_BUF);
    else if (!blocks || (size = await_ready(fd, events)) == 0)
        size = lb_pass_on(call, true);
    if (size == -EAGAIN)
        lb_note_not_ready(fd, events);
    else
        lb_note_activity();
    return size;
}

/* A file that is only read is seen by nobody. Inside MPI, this is the real work of MPI-IO. */
static long transfer_file(const lb_call *call, bool writes)
{
    if (writes)
        lb_take_turn();
    lb_self.work_depth += !lb_self.is_helper;
    long size = lb_pass_on_charged(call);
    lb_self.work_depth -= !lb_self.is_helper;
    return size;
}

long lb_on_read_or_write(const lb_call *call)
{
    int fd = (int)call->arguments[0].value;
    long number = call->number;
    bool sends = number == SYS_write || number == SYS_writev || number == SYS_pwritev2;
    bool is_single = number == SYS_read || number == SYS_write;
    struct iovec single = {call->arguments[1].pointer, (size_t)call->arguments[2].value};
    struct msghdr message = {.msg_iov = is_single ? &single : single.iov_base,
                             .msg_iovlen = is_single ? 1 : (uint32_t)single.iov_len};
    switch (lb_descriptor_kind_of(fd)) {
    case LB_DESCRIPTOR_FILE:
        return transfer_file(call, sends);
    case LB_DESCRIPTOR_HIDDEN:
        return -EBADF;
    case LB_DESCRIPTOR_NETWORK:
    case LB_DESCRIPTOR_SOCKET:
        return !sends && is_single && !single.iov_len ? 0
                                                      : lb_socket_transfer(fd, sends, &message, 0);
    default:
        return transfer_pollable(call, sends, message.msg_iov, message.msg_iovlen);
    }
}

long lb_on_file_transfer(const lb_call *call)
{
    return transfer_file(call, call->number != SYS_pread64 && call->number != SYS_preadv);
}

long lb_on_socket_transfer(const lb_call *call)
{
    int fd = (int)call->arguments[0].value;
    bool sends = call->number == SYS_sendto || call->number == SYS_sendmsg;
    if (call->number == SYS_sendmsg || call->number == SYS_recvmsg)
        return lb_socket_transfer(fd, sends, call->arguments[1].pointer,
                                  (int)call->arguments[2].value);
    void *address = call->arguments[4].pointer;
    socklen_t *room = sends || !address ? NULL : call->arguments[5].pointer;
    struct msghdr message = {
        .msg_name = address,
        .msg_namelen = room ? *room : (socklen_t)(address ? call->arguments[5].value : 0),
        .msg_iov = &(struct iovec){call->arguments[1].pointer, (size_t)call->arguments[2].value},
        .msg_iovlen = 1};
    long size = lb_socket_transfer(fd, sends, &message, (int)call->arguments[3].value);
    if (room && size >= 0)
        *room = message.msg_namelen;
    return size;
}

/* As in the kernel, the timeout of recvmmsg is looked at only after each message. */
long lb_on_many_messages(const lb_call *call)
{
    struct mmsghdr *messages = call->arguments[1].pointer;
    uint32_t count = (uint32_t)call->arguments[2].value;
    int flags = (int)call->arguments[3].value;
    bool sends = call->number == SYS_sendmmsg;
    lb_time deadline = lb_deadline_after(sends ? NULL : call->arguments[4].pointer);
    uint32_t done = 0;
    for (; done < count && (!done || lb_thread_now() < deadline); done++) {
        int own = (flags & ~MSG_WAITFORONE) | (done && flags & MSG_WAITFORONE ? MSG_DONTWAIT : 0);
        long size =
            lb_socket_transfer((int)call->arguments[0].value, sends, &messages[done].msg_hdr, own);
        if (size < 0)
            return done ? done : size;
        messages[done].msg_len = (unsigned)size;
    }
    return done;
}

static bool must_await(int fd)
{
    return lb_descriptor_kind_of(fd) != LB_DESCRIPTOR_FILE && lb_descriptor_blocks(fd);
}

/* These have no flag against blocking on a socket, so the output is made non-blocking meanwhile. */
long lb_on_splice(const lb_call *call)
{
    bool is_sendfile = call->number == SYS_sendfile;
    int from = (int)call->arguments[is_sendfile].value;
    int to = (int)call->arguments[is_sendfile ? 0 : call->number == SYS_tee ? 1 : 2].value;
    bool waits = is_sendfile ||
                 !(call->arguments[call->number == SYS_tee ? 3 : 5].value & SPLICE_F_NONBLOCK);
    if (lb_descriptor_kind_of(from) == LB_DESCRIPTOR_FILE &&
        lb_descriptor_kind_of(to) == LB_DESCRIPTOR_FILE)
        return transfer_file(call, true);
    lb_take_turn();
    lb_note_activity();
    bool awaits_output = waits && must_await(to);
    long size = 0;
    do {
        if ((waits && must_await(from) && (size = await_ready(from, POLLIN)) < 0) ||
            (awaits_output && (size = await_ready(to, POLLOUT)) < 0))
            break;
        long flags = lb_syscall(SYS_fcntl, to, F_GETFL);
        lb_syscall(SYS_fcntl, to, F_SETFL, flags | (awaits_output ? O_NONBLOCK : 0));
        size = lb_pass_on(call, false);
        lb_syscall(SYS_fcntl, to, F_SETFL, flags);
    } while (size == -EAGAIN && awaits_output && lb_block_on(to, POLLOUT, LB_NEVER) < LB_TIMED_OUT);
    return size;
}

/* To a socket that blocks, it sends all that was asked for. */
long lb_on_sendfile(const lb_call *call)
{
    int to = (int)call->arguments[0].value;
    lb_call rest = *call;
    for (long done = 0;;) {
        long size = lb_on_splice(&rest);
        if (size <= 0)
            return done ? done : size;
        done += size;
        rest.arguments[3].value -= size;
        if (!rest.arguments[3].value || !must_await(to) ||
            lb_descriptor_kind_of(to) == LB_DESCRIPTOR_PIPE)
            return done;
    }
}

/* A POSIX message queue can be polled, and a deadline in the past keeps the call from waiting. */
long lb_on_queue_transfer(const lb_call *call)
{
    const struct timespec *until = call->arguments[4].pointer;
    if (until && (until->tv_sec < 0 || until->tv_nsec < 0 || until->tv_nsec >= LB_SECOND))
        return -EINVAL;
    lb_time deadline = until ? lb_deadline_at(CLOCK_REALTIME, until) : LB_NEVER;
    lb_call nonblocking = *call;
    nonblocking.arguments[4].pointer = &(struct timespec){0};
    lb_take_turn();
    lb_note_activity();
    long result = 0;
    while ((result = lb_pass_on(&nonblocking, false)) == -ETIMEDOUT && lb_thread_now() < deadline)
        if (lb_block_on((int)call->arguments[0].value,
                        call->number == SYS_mq_timedsend ? POLLOUT : POLLIN,
                        deadline) == LB_INTERRUPTED)
            return -EINTR;
    return result;
}
