/* lambdabed-board: one host's shared-memory board. Init starts it on that host, on the clock. It
 * joins the ring protocol to the fibre, to the controller's tunings and to the host's programs. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/abi/virtual_time.h"
#include "common/ipc/loop.h"
#include "common/ipc/stall_report.h"
#include "common/log.h"
#include "common/memory.h"
#include "transport/awg/board/fibre.h"
#include "transport/awg/board/program_requests.h"
#include "transport/awg/board/tuner.h"

static struct {
    lb_time now;
    lb_board_page *page;
    lb_fibre *fibre;
    lb_tuner tuner;
    lb_ports *ports;
    lb_ring *ring;

    struct event_base *loop;
    struct event *round, *timer;
    lb_time deadline; /* for which the timer is set */
    lb_board_watch *fibre_watch;
    lb_ipc_listener *listener;
    int accepted; /* a program's connection, until the round takes it; or -1 */
    lb_waits_listener *waits;
} board = {.deadline = LB_NEVER, .accepted = -1};

static void read_clock(void)
{
    board.now = lb_now();
    lb_ports_set_time(board.ports, board.now);
}

static void send_cell(void *context, const lb_cell *cell)
{
    (void)context;
    lb_fibre_send(board.fibre, cell);
}

static void take_cell(void *context, const lb_cell *cell)
{
    (void)context;
    lb_ring_receive(board.ring, cell, board.now);
}

static void take_tunings(void)
{
    lb_tuning tuning;
    for (uint32_t wavelength = 0; lb_tuner_next(&board.tuner, &tuning, &wavelength);) {
        if (tuning.epoch)
            lb_fibre_tune(board.fibre, wavelength);
        lb_ring_tune(board.ring, &tuning);
    }
}

/* Most rounds leave the deadline as it is. A timer that is no longer needed is disarmed, for it
 * would still cost a turn on the clock. */
static void set_deadline(lb_time deadline)
{
    if (deadline == board.deadline)
        return;
    board.deadline = deadline;
    lb_timer_set(board.timer, deadline);
}

/* The page shows what is due before the cells go on. So a program here knows of a cell before
 * another host can tell it of that cell. */
static void advance(void)
{
    lb_time ring_deadline = lb_ring_advance(board.ring, board.now);
    board.page->next_due = lb_ring_next_due(board.ring);
    lb_fibre_flush(board.fibre);
    lb_time tuner_deadline = lb_tuner_update(&board.tuner, lb_ports_settled(board.ports), lb_now());
    lb_ports_update_watches(board.ports);
    set_deadline(MIN(ring_deadline, tuner_deadline));
}

/* It runs once in each pass of the loop, after the callbacks of all descriptors that are ready. */
static void run_round(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    read_clock();
    lb_ring_apply(board.ring, board.now);
    if (lb_tuner_is_readable(&board.tuner))
        take_tunings();
    lb_ports_serve(board.ports);
    if (lb_board_watch_take(board.fibre_watch))
        lb_fibre_receive(board.fibre, take_cell, NULL);
    if (board.accepted >= 0)
        lb_ports_add(board.ports, board.accepted);
    board.accepted = -1;
    advance();
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    board.deadline = -1; /* no time, so the round is sure to set the timer again */
    event_active(board.round, 0, 0);
}

static void on_program(void *context, int fd)
{
    (void)context;
    assert(board.accepted < 0);
    board.accepted = fd;
    event_active(board.round, 0, 0);
}

static void describe(void *context, FILE *out)
{
    (void)context;
    if (!board.tuner.channel)
        fputs("controller: cannot be reached, so the last tuning stays\n", out);
    lb_ring_describe(board.ring, out);
    lb_ports_describe(board.ports, out);
}

static void on_terminate(evutil_socket_t number, short what, void *context)
{
    (void)what, (void)context;
    lb_waits_close(board.waits);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void listen_for_questions(const char *host)
{
    char *name = lb_format("%s-board", host);
    board.waits = lb_waits_listen(board.loop, name, describe, NULL);
    free(name);
    if (board.waits)
        event_add(evsignal_new(board.loop, SIGTERM, on_terminate, NULL), NULL);
}

/* The few descriptors are enabled and disabled often, which with poll takes no system call. */
static bool open_loop(lb_error *error)
{
    struct event_config *config = event_config_new();
    event_config_avoid_method(config, "epoll");
    event_config_set_flag(config, EVENT_BASE_FLAG_NO_CACHE_TIME);
    board.loop = event_base_new_with_config(config);
    event_config_free(config);
    if (!board.loop)
        return lb_fail(error, "cannot make an event loop; check `ulimit -n`");
    board.round = board.tuner.round = event_new(board.loop, -1, 0, run_round, NULL);
    board.timer = lb_exact_timer_new(board.loop, on_timer, NULL, error);
    return board.timer;
}

static void *map(int fd, size_t size)
{
    void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return mapped == MAP_FAILED ? NULL : mapped;
}

/* Programs get the descriptor, and the seals keep them from harming the board. */
static void *share(size_t size, int seals, int *fd)
{
    *fd = memfd_create("board", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *mapped = ftruncate(*fd, (off_t)size) == 0 ? map(*fd, size) : NULL;
    return fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | seals) == 0 ? mapped : NULL;
}

static bool build(const lb_topology *topology, uint32_t host, lb_error *error)
{
    const lb_awg *model = &topology->awg.model;
    lb_ports_setup setup = {.hello = {*model, host, topology->host_count}, .round = board.round};
    uint8_t *image =
        share(lb_replica_image_size(model->memory), F_SEAL_FUTURE_WRITE, &setup.memory_fd);
    board.page = setup.page = image ? share(sizeof *board.page, 0, &setup.page_fd) : NULL;
    if (!board.page)
        return lb_fail(error, "cannot make the board's memory: %s", strerror(errno));
    for (uint32_t other = 0; other < topology->host_count; other++)
        setup.hello.tree[other] = lb_topology_tree_cost(topology, host, other);
    board.ports = lb_ports_new(&setup);
    lb_ring_setup ring = {*model, host, lb_replica_new(image, model->memory), topology->seed,
                          lb_ports_io(board.ports)};
    ring.io.send = send_cell;
    board.ring = lb_ring_new(&ring);
    lb_ports_attach(board.ports, board.ring);
    board.fibre = lb_fibre_open(lb_topology_awg_link(topology, host)->lower.interface,
                                MAX(model->frame, LB_AWG_MIN_PAYLOAD), error);
    return board.fibre;
}

static bool set_up(int argc, char **argv, lb_error *error)
{
    if (argc != 4)
        return lb_bad_input(error, "usage: lambdabed-board TOPOLOGY HOST CONTROL_SOCKET");
    const lb_topology *topology = lb_topology_load(argv[1], error);
    board.tuner = (lb_tuner){.path = argv[3], .topology = topology};
    if (!topology || !lb_topology_host(topology, argv[2], &board.tuner.host, error))
        return false;
    if (topology->awg.node == LB_NO_NODE)
        return lb_bad_input(error, "%s has no 'awg' section", topology->name);
    return open_loop(error) && build(topology, board.tuner.host, error);
}

int main(int argc, char **argv)
{
    lb_error error;
    if (!set_up(argc, argv, &error)) {
        lb_log("%s", error.text);
        return error.bad_input ? 2 : 1;
    }
    lb_virtual_time()->act_as(LB_ACTOR_RING);
    board.fibre_watch = lb_board_watch_new(board.round, lb_fibre_fd(board.fibre), EV_READ);
    board.listener = lb_ipc_listener_new(board.loop, LB_BOARD_LISTENER_FD, on_program, NULL);
    listen_for_questions(board.tuner.topology->nodes[board.tuner.host].name);
    event_active(board.round, 0, 0);
    event_base_dispatch(board.loop);
    lb_log("the event loop has failed: %s", strerror(errno));
    return 1;
}
