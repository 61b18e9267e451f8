#include "clock/preload/ports.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "clock/preload/polls.h"
#include "clock/preload/turns.h"
#include "clock/preload/waits.h"

#define PORT_COUNT (UINT16_MAX + 1 - LB_FIRST_SEEDED_PORT)
#define MANAGEMENT_PREFIX 0x0a01 /* 10.1.0.0/16 */

/* Both families have the port in the same place. */
typedef union {
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
} socket_address;

static bool are_ports_seeded(void)
{
    return lb_process.role != LB_ROLE_LAUNCHER && lb_process.domain < LB_MAX_SPEEDS &&
           lb_process.page->port_seeds[lb_process.domain];
}

static bool is_tcp(int fd)
{
    int protocol = 0;
    lb_syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_PROTOCOL, &protocol,
               &(socklen_t){sizeof protocol});
    return protocol == IPPROTO_TCP;
}

/* Copies the call's address, which may be a bad pointer. Returns whether packets from or to it may
 * cross the emulated network. Launchers' connections must not use up a sequence. */
static bool read_address(const lb_call *call, socket_address *address)
{
    size_t size = MIN((socklen_t)call->arguments[2].value, sizeof *address);
    struct iovec to = {address, size};
    struct iovec from = {call->arguments[1].pointer, size};
    if (lb_syscall(SYS_process_vm_readv, lb_syscall(SYS_getpid), &to, 1, &from, 1, 0) <
        (long)sizeof address->ipv4)
        return false;
    uint32_t ipv4 =
        ntohl(address->ipv4.sin_family == AF_INET ? address->ipv4.sin_addr.s_addr
                                                  : address->ipv6.sin6_addr.s6_addr32[3]);
    return (address->ipv4.sin_family == AF_INET || address->ipv4.sin_family == AF_INET6) &&
           ipv4 >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET && ipv4 >> 16 != MANAGEMENT_PREFIX;
}

static bool bind_to_next_port(int fd, socket_address address)
{
    const lb_clock_page *page = lb_process.page;
    uint32_t sequences = MIN(page->cores, LB_PORT_SEQUENCES - 1) + 1;
    uint32_t sequence = lb_process.local_rank % sequences;
    long result = -EADDRINUSE;
    for (uint32_t tried = 0; result == -EADDRINUSE && tried < PORT_COUNT / sequences; tried++) {
        uint64_t step = lb_process.ports->taken[lb_process.domain][sequence]++;
        uint64_t place = page->port_seeds[lb_process.domain] + step * sequences + sequence;
        address.ipv4.sin_port = htons(LB_FIRST_SEEDED_PORT + place % PORT_COUNT);
        result = lb_syscall(SYS_bind, fd, &address, sizeof address);
    }
    if (result == -EADDRINUSE)
        lb_note_escape(lb_process.name, "has used up its TCP ports, and got one at random");
    return result == 0;
}

static void bind_unless_bound(int fd)
{
    socket_address own = {0};
    if (is_tcp(fd) && lb_syscall(SYS_getsockname, fd, &own, &(socklen_t){sizeof own}) == 0 &&
        !own.ipv4.sin_port)
        bind_to_next_port(fd, own);
}

long lb_on_bind(const lb_call *call)
{
    int fd = (int)call->arguments[0].value;
    socket_address address = {0};
    lb_take_turn_to_read();
    lb_note_activity();
    bool is_bound = are_ports_seeded() && is_tcp(fd) && read_address(call, &address) &&
                    !address.ipv4.sin_port && bind_to_next_port(fd, address);
    return is_bound ? 0 : lb_pass_on(call, true);
}

long lb_on_listen(const lb_call *call)
{
    lb_take_turn_to_read();
    lb_note_activity();
    if (are_ports_seeded())
        bind_unless_bound((int)call->arguments[0].value);
    return lb_pass_on(call, true);
}

void lb_ports_before_connect(const lb_call *call)
{
    if (are_ports_seeded() && read_address(call, &(socket_address){0}))
        bind_unless_bound((int)call->arguments[0].value);
}
