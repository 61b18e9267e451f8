#include "transport/tcp/sockets.h"

#include <errno.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/memory.h"

enum {
    CIRCUIT_SILENCE_SECONDS = 10,
    /* Silence may be a cut link. This is about as long as TCP keeps resending data. */
    SILENCE_MINUTES = 15,
    MIN_LOW_WATER_MARK = 4096, /* bytes */
};

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

static struct sockaddr_in ipv4(uint32_t address, uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(address)};
}

static int open_socket(void)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    /* Accepted sockets inherit these. */
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, (SILENCE_MINUTES - 5) * 60);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 60);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 5);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    return fd;
}

static int give_up(int fd)
{
    int reason = errno;
    if (fd >= 0)
        close(fd);
    errno = reason;
    return -1;
}

int lb_socket_listen(uint16_t *port, lb_error *error)
{
    struct sockaddr_in address = ipv4(INADDR_ANY, 0);
    socklen_t size = sizeof address;
    int fd = open_socket();
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0) {
        lb_fail(error, "cannot listen on a TCP port: %s", lb_socket_strerror(errno));
        return give_up(fd);
    }
    *port = ntohs(address.sin_port);
    return fd;
}

int lb_socket_accept(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

int lb_socket_connect(uint32_t local, uint32_t remote, uint16_t port, uint8_t precedence)
{
    struct sockaddr_in from = ipv4(local, 0);
    struct sockaddr_in to = ipv4(remote, port);
    int fd = open_socket();
    if (fd >= 0 && precedence)
        lb_socket_set_precedence(fd, precedence);
    if (fd < 0 || (local && bind(fd, (struct sockaddr *)&from, sizeof from) < 0) ||
        (connect(fd, (struct sockaddr *)&to, sizeof to) < 0 && errno != EINPROGRESS))
        return give_up(fd);
    return fd;
}

void lb_socket_watch_circuit(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, CIRCUIT_SILENCE_SECONDS * 1000);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 3 * CIRCUIT_SILENCE_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, CIRCUIT_SILENCE_SECONDS);
    /* Its circuit may be gone when it is closed, and a reset is the only end that needs no answer.
     */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
}

uint64_t lb_socket_addresses(int fd)
{
    struct sockaddr_in local = {0};
    struct sockaddr_in remote = {0};
    if (getsockname(fd, (struct sockaddr *)&local, &(socklen_t){sizeof local}) < 0 ||
        getpeername(fd, (struct sockaddr *)&remote, &(socklen_t){sizeof remote}) < 0)
        return 0;
    return (uint64_t)local.sin_addr.s_addr << 32 | remote.sin_addr.s_addr;
}

lb_tcp_reading lb_socket_measure(int fd)
{
    struct tcp_info info = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return (lb_tcp_reading){.wire_time =
                                info.tcpi_delivery_rate ? 1e9 / (double)info.tcpi_delivery_rate : 0,
                            .round_trip = info.tcpi_min_rtt * LB_MICROSECOND,
                            .idle = info.tcpi_unacked == 0};
}

lb_fill_result lb_socket_fill(int fd, lb_reader *reader)
{
    struct iovec space = lb_reader_space(reader);
    ssize_t size = recv(fd, space.iov_base, space.iov_len, 0);
    if (size < 0)
        return errno == EAGAIN || errno == EINTR ? LB_FILL_DRAINED : LB_FILL_CLOSED;
    if (size == 0) {
        errno = 0;
        return LB_FILL_CLOSED;
    }
    lb_reader_filled(reader, (size_t)size);
    return (size_t)size < space.iov_len ? LB_FILL_DRAINED : LB_FILL_MORE;
}

void lb_socket_await_frame(int fd, lb_reader *reader)
{
    size_t low_water_mark =
        reader->missing >= MIN_LOW_WATER_MARK ? MIN(reader->missing, LB_MAX_FRAME) : 0;
    if (low_water_mark != reader->low_water_mark)
        set_option(fd, SOL_SOCKET, SO_RCVLOWAT, (int)MAX(low_water_mark, 1));
    reader->low_water_mark = low_water_mark;
}

static ssize_t write_part(int fd, const lb_frame *frame, size_t skip, size_t limit, int flags)
{
    uint8_t header[LB_FRAME_HEADER];
    const struct iovec whole[] = {{header, lb_frame_write_header(frame, header)},
                                  {(void *)frame->head, frame->head_size},
                                  {(void *)frame->block, frame->block_size}};
    struct iovec rest[LB_COUNT(whole)];
    struct msghdr message = {.msg_iov = rest};
    for (size_t i = 0; i < LB_COUNT(whole); i++) {
        if (skip >= whole[i].iov_len) {
            skip -= whole[i].iov_len;
            continue;
        }
        size_t size = MIN(whole[i].iov_len - skip, limit);
        rest[message.msg_iovlen++] = (struct iovec){(uint8_t *)whole[i].iov_base + skip, size};
        limit -= size;
        skip = 0;
    }
    ssize_t written = sendmsg(fd, &message, MSG_NOSIGNAL | flags);
    return written < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : written;
}

ssize_t lb_socket_write(int fd, const lb_frame *frame, size_t skip)
{
    return write_part(fd, frame, skip, SIZE_MAX, 0);
}

ssize_t lb_socket_write_piece(int fd, const lb_frame *frame, size_t skip, size_t size)
{
    return write_part(fd, frame, skip, size, MSG_EOR);
}

void lb_socket_set_precedence(int fd, uint8_t precedence)
{
    set_option(fd, IPPROTO_IP, IP_TOS, precedence * IPTOS_PREC_PRIORITY);
}

const char *lb_socket_strerror(int number)
{
    if (number == 0)
        return "the other side closed the connection";
    if (number == EMFILE)
        return "too many open files; raise `ulimit -n` to five times the number of ranks";
    return strerror(number);
}
