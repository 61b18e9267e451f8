/* Talking to the board's daemon is no work of the emulated host's. So it is done inside a
 * library call, where computation is free, and the thread then sleeps until the time that the
 * model gives. */
#include "transport/awg/client/client.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/abi/virtual_time.h"
#include "common/descriptors.h"
#include "common/memory.h"

#define HELLO_TIMEOUT (30 * LB_SECOND)

struct lb_board {
    lb_board_hello about;
    int requests, events;
    const uint8_t *memory;
    lb_board_page *page;
    uint64_t unflushed; /* bytes */
    _Atomic bool gone;
};

static bool wait_for(int fd, lb_time duration)
{
    struct timespec timeout = lb_timespec_of(duration);
    return ppoll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1,
                 duration == LB_NEVER ? NULL : &timeout, NULL) > 0;
}

/* Each access lies between this and end_access. Returns the time. */
static lb_time begin_access(void)
{
    lb_virtual_time()->enter_library("an access to the AWG board");
    lb_virtual_time()->take_turn();
    return lb_now();
}

static void sleep_until(lb_time time)
{
    struct timespec until = lb_timespec_of(time);
    lb_actor usual = lb_virtual_time()->act_as(LB_ACTOR_RING);
    while (time > lb_now() &&
           clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
    lb_virtual_time()->act_as(usual);
}

static void end_access(lb_time time)
{
    sleep_until(time);
    lb_virtual_time()->leave_library();
}

static void *map(int fd, size_t size, int protection)
{
    void *mapped = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
    close(fd);
    return mapped == MAP_FAILED ? NULL : mapped;
}

static bool take_hello(lb_board *board)
{
    int fds[LB_BOARD_DESCRIPTORS];
    size_t count = LB_COUNT(fds);
    for (errno = 0; !wait_for(board->requests, HELLO_TIMEOUT) && errno == EINTR;)
        errno = 0;
    if (lb_packet_receive(board->requests, &board->about, sizeof board->about, fds, &count) !=
            sizeof board->about ||
        count != LB_COUNT(fds))
        return false;
    board->events = fds[LB_BOARD_EVENTS];
    board->memory = map(fds[LB_BOARD_MEMORY], board->about.model.memory, PROT_READ);
    board->page = map(fds[LB_BOARD_PAGE], sizeof *board->page, PROT_READ | PROT_WRITE);
    return board->memory && board->page;
}

static bool connect_to(lb_board *board, const char *folder, lb_error *error)
{
    struct utsname own;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!folder)
        return lb_bad_input(error, "there is no AWG ring here; run inside a cluster whose topology "
                                   "has an 'awg' section, such as awg-4");
    uname(&own);
    snprintf(address.sun_path, sizeof address.sun_path, "%.90s/%.16s", folder, own.nodename);
    board->requests = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connect(board->requests, (struct sockaddr *)&address, sizeof address) < 0)
        return errno == ENOENT
                   ? lb_bad_input(error,
                                  "%s has no board; run on a host, with mpirun or `lambdabed exec`",
                                  own.nodename)
                   : lb_fail(error, "cannot connect to %s: %s", address.sun_path, strerror(errno));
    if (!take_hello(board))
        return lb_fail(error,
                       "the board of %s does not answer; see `lambdabed status` and `ulimit -n`",
                       own.nodename);
    return lb_virtual_time()->is_on() ||
           lb_bad_input(error,
                        "this program runs outside the cluster's clock, which the board keeps; "
                        "link it dynamically");
}

lb_board *lb_board_open(const char *folder, lb_error *error)
{
    lb_board *board = lb_malloc(sizeof *board);
    *board = (lb_board){.requests = -1, .events = -1};
    begin_access();
    bool is_connected = connect_to(board, folder, error);
    end_access(0);
    if (is_connected)
        return board;
    lb_board_close(board);
    return NULL;
}

void lb_board_close(lb_board *board)
{
    if (!board)
        return;
    begin_access();
    if (board->memory)
        munmap((void *)board->memory, board->about.model.memory);
    if (board->page)
        munmap(board->page, sizeof *board->page);
    if (board->requests >= 0)
        close(board->requests);
    if (board->events >= 0)
        close(board->events);
    free(board);
    end_access(0);
}

const lb_board_hello *lb_board_about(const lb_board *board)
{
    return &board->about;
}

int lb_board_events(const lb_board *board)
{
    return board->events;
}

bool lb_board_reaches(const lb_board *board, uint32_t host, uint64_t epoch)
{
    return !board->gone && host < board->about.hosts && board->page->present >> host & 1 &&
           board->page->lost_at[host] <= epoch;
}

static bool explain_loss(const lb_board *board, lb_error *error)
{
    if (board->gone)
        return lb_fail(
            error,
            "the board of h%u has failed; start again once `lambdabed awg` shows it in a ring",
            board->about.host);
    return lb_fail(
        error,
        "h%u is or has been out of its ring; start again once `lambdabed awg` shows it in one",
        board->about.host);
}

bool lb_board_check(const lb_board *board, lb_error *error)
{
    return lb_board_reaches(board, board->about.host, board->about.epoch) ||
           explain_loss(board, error);
}

/* Returns when the access begins. */
static lb_time book_bus(lb_board *board, lb_time now, lb_time duration)
{
    lb_time free_from = board->page->bus_free;
    while (!atomic_compare_exchange_weak(&board->page->bus_free, &free_from,
                                         MAX(free_from, now) + duration))
        continue;
    return MAX(free_from, now);
}

static bool send_request(lb_board *board, const lb_board_request *request, const void *bytes,
                         size_t size, lb_error *error)
{
    struct iovec parts[] = {{(void *)request, sizeof *request}, {(void *)bytes, size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = LB_COUNT(parts)};
    if (!lb_board_check(board, error))
        return false;
    while (sendmsg(board->requests, &message, MSG_NOSIGNAL) < 0 && !board->gone)
        board->gone = errno != EINTR;
    return !board->gone || explain_loss(board, error);
}

static bool call(lb_board *board, lb_board_request request, lb_grant *grant, lb_error *error)
{
    lb_board_reply reply = {.lost = true};
    lb_time now = begin_access();
    lb_time cost = request.kind >= LB_BOARD_CLAIM ? board->about.model.access : 0;
    request.at = cost ? book_bus(board, now, cost) + cost : now;
    if (!send_request(board, &request, NULL, 0, error)) {
        end_access(0);
        return false;
    }
    long size = 0;
    do
        size = recv(board->requests, &reply, sizeof reply, 0);
    while (size < 0 && errno == EINTR);
    board->gone |= size != sizeof reply;
    *grant = reply.grant;
    end_access(MAX(reply.at, request.at));
    return !reply.lost || explain_loss(board, error);
}

bool lb_board_flush(lb_board *board, lb_error *error)
{
    board->unflushed = 0;
    return call(board, (lb_board_request){.kind = LB_BOARD_FLUSH}, &(lb_grant){0}, error);
}

bool lb_board_let_token_park(lb_board *board, lb_error *error)
{
    if (!lb_board_flush(board, error))
        return false;
    end_access(begin_access() +
               lb_awg_lap(&board->about.model, board->about.hosts, sizeof(lb_claim)));
    return true;
}

bool lb_board_claim(lb_board *board, const lb_claim *claim, lb_grant *grant, lb_error *error)
{
    return call(board, (lb_board_request){.kind = LB_BOARD_CLAIM, .claim = *claim}, grant, error);
}

bool lb_board_release(lb_board *board, const lb_claim *claim, lb_grant *grant, lb_error *error)
{
    return call(board, (lb_board_request){.kind = LB_BOARD_RELEASE, .claim = *claim}, grant, error);
}

/* A long write goes in parts, between which others get the bus. Only the first part pays the
 * model's access time, and a signal pays it once more. */
bool lb_board_write(lb_board *board, uint32_t offset, const void *bytes, size_t size,
                    const lb_awg_signal *signal, lb_error *error)
{
    const lb_awg *model = &board->about.model;
    size_t at = 0;
    do {
        if (board->unflushed >= model->queue && !lb_board_flush(board, error))
            return false;
        size_t part = MIN(size - at, LB_BOARD_MAX_BYTES / model->frame * model->frame);
        lb_board_request request = {.kind = LB_BOARD_WRITE,
                                    .offset = offset + (uint32_t)at,
                                    .signals = signal && at + part == size,
                                    .signal = signal ? *signal : (lb_awg_signal){0}};
        lb_time duration = lb_awg_time_at(model->write, part) +
                           model->access * ((at == 0 && part > 0) + (lb_time)request.signals);
        lb_time begins = book_bus(board, begin_access(), duration);
        request.at = begins - (at ? model->access : 0);
        bool sent =
            send_request(board, &request, part ? (const uint8_t *)bytes + at : NULL, part, error);
        end_access(sent ? begins + duration : 0);
        if (!sent)
            return false;
        board->unflushed += part + request.signals * LB_SIGNAL_SIZE;
        at += part;
    } while (at < size);
    return true;
}

static bool read_copy(lb_board *board, uint32_t offset, void *bytes, size_t size, bool catches_up,
                      lb_error *error)
{
    const lb_awg *model = &board->about.model;
    for (size_t at = 0, part = 0; at < size; at += part) {
        part = MIN(size - at, LB_BOARD_MAX_BYTES);
        lb_time duration = lb_awg_time_at(model->read, part) + (at ? 0 : model->access);
        lb_time begins = book_bus(board, begin_access(), duration);
        sleep_until(begins);
        if (catches_up && board->page->next_due <= begins)
            call(board, (lb_board_request){.kind = LB_BOARD_CATCH_UP}, &(lb_grant){0}, error);
        memcpy((uint8_t *)bytes + at, board->memory + offset + at, part);
        end_access(begins + duration);
    }
    atomic_thread_fence(memory_order_acquire);
    return lb_board_check(board, error);
}

/* On a bus that takes no time, a loop that polls must still see some pass. */
bool lb_board_read(lb_board *board, uint32_t offset, void *bytes, size_t size, lb_error *error)
{
    if (!board->about.model.access && !board->about.model.read)
        lb_virtual_time()->note_missed_poll();
    return read_copy(board, offset, bytes, size, true, error);
}

bool lb_board_read_signalled(lb_board *board, uint32_t offset, void *bytes, size_t size,
                             lb_error *error)
{
    return read_copy(board, offset, bytes, size, false, error);
}

lb_board_wait_result lb_board_await(lb_board *board, lb_time deadline, lb_awg_signal *signal)
{
    lb_board_event event;
    long size = 0;
    bool only_looks = begin_access() >= deadline;
    while ((size = recv(board->events, &event, sizeof event, MSG_DONTWAIT)) < 0 &&
           errno == EAGAIN && lb_now() < deadline)
        wait_for(board->events, deadline == LB_NEVER ? LB_NEVER : deadline - lb_now());
    bool is_quiet = size < 0 && errno == EAGAIN;
    board->gone |= !is_quiet && size != sizeof event;
    end_access(size == sizeof event ? event.at : 0);
    if (is_quiet && only_looks)
        wait_for(board->events,
                 0); /* The clock recognises a loop of such polls, and skips ahead. */
    if (is_quiet || board->gone)
        return is_quiet ? LB_BOARD_QUIET : LB_BOARD_CHANGED;
    *signal = event.signal;
    return event.is_signal ? LB_BOARD_SIGNAL : LB_BOARD_CHANGED;
}
