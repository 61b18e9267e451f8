/* lambdabed-board: one host's shared-memory board. Init starts it on that host, on the clock. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "transport/awg/board/fibre.h"
#include "transport/awg/board/program_requests.h"
#include "transport/awg/board/tuner.h"

enum {
    FIBRE,
    TUNER,
    LISTENER,
    FIRST_PORT
};

static struct {
    lb_time now;
    lb_board_page *page;
    lb_fibre *fibre;
    lb_tuner tuner;
    lb_ports *ports;
    lb_ring *ring;
} board;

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

/* Programs learn what is due before the cells go on, and so before anyone can tell them of those.
 * Returns the time for the next turn. */
static lb_time act(void)
{
    lb_time next = lb_ring_advance(board.ring, board.now);
    board.page->next_due = lb_ring_next_due(board.ring);
    lb_fibre_flush(board.fibre);
    lb_time tuning = lb_tuner_update(&board.tuner, lb_ports_settled(board.ports), lb_now());
    return MIN(next, tuning);
}

static void take_turn(void)
{
    lb_time deadline = act();
    size_t count = FIRST_PORT + lb_ports_watch_count(board.ports);
    struct pollfd *watched = lb_calloc(count, sizeof *watched);
    watched[FIBRE] = (struct pollfd){lb_fibre_fd(board.fibre), POLLIN, 0};
    watched[TUNER] = (struct pollfd){lb_tuner_fd(&board.tuner), POLLIN, 0};
    watched[LISTENER] = (struct pollfd){LB_BOARD_LISTENER_FD, POLLIN, 0};
    lb_ports_watch(board.ports, watched + FIRST_PORT);
    struct timespec timeout = lb_timespec_of(deadline - lb_now());
    ppoll(watched, count, deadline == LB_NEVER ? NULL : &timeout, NULL);
    read_clock();
    lb_ring_apply(board.ring, board.now);
    if (watched[TUNER].revents)
        take_tunings();
    lb_ports_serve(board.ports, watched + FIRST_PORT);
    if (watched[FIBRE].revents)
        lb_fibre_receive(board.fibre, take_cell, NULL);
    if (watched[LISTENER].revents)
        lb_ports_accept(board.ports, LB_BOARD_LISTENER_FD);
    free(watched);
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
    lb_ports_setup setup = {.hello = {*model, host, topology->host_count}};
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
    board.fibre = lb_fibre_open(lb_topology_awg_link(topology, host)->lower.interface, error);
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
    return build(topology, board.tuner.host, error);
}

int main(int argc, char **argv)
{
    lb_error error;
    if (!set_up(argc, argv, &error)) {
        lb_log("%s", error.text);
        return error.bad_input ? 2 : 1;
    }
    for (read_clock();;)
        take_turn();
}
