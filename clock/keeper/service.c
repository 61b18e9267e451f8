#include "clock/keeper/service.h"

#include <malloc.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/ipc/stall_report.h"
#include "common/log.h"
#include "topologies/model/routing.h"

_Static_assert(LB_MAX_HOSTS <= LB_MAX_SPEEDS, "the page has a speed for each host");

_Static_assert(LB_TREE_NETWORK >> 16 == LB_PACKET_NETWORK_PREFIX, "the library knows the network");

typedef struct {
    lb_watch listener, askers;
    lb_keeper *keeper;
    lb_threads *threads;
    uid_t class_owner;
} service;

/* NULL if a member's part cannot be made. The process then runs outside the clock. */
static const lb_part *part_for(const service *self, uid_t user)
{
    lb_part *part = lb_part_of(self->keeper, user);
    if (!lb_is_member(user, self->class_owner) || part != self->keeper->parts)
        return part;
    lb_error error;
    if ((part = lb_parts_add(self->keeper, user, &error)))
        lb_threads_add_part(self->threads, part);
    else
        lb_parts_note_escape(self->keeper, error.text);
    return part;
}

static void on_connection(lb_watch *listener)
{
    for (int fd; (fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(fd)) {
        const lb_part *part = part_for(LB_CONTAINER(listener, service, listener), lb_peer_user(fd));
        if (part)
            lb_packet_send(fd, "", 1, part->fds,
                           part->fds[LB_SPOOL_FD] < 0 ? LB_SPOOL_FD : LB_CLOCK_FDS);
    }
}

static void describe_threads(void *context, FILE *out)
{
    lb_threads_describe(context, out);
}

static void on_asker(lb_watch *askers)
{
    for (int fd; (fd = accept4(askers->fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        lb_waits_answer(fd, describe_threads, LB_CONTAINER(askers, service, askers)->threads);
}

/* A host's speed is against the lead, so work on a faster machine counts for more. */
static void fill_page(const lb_keeper *keeper)
{
    const lb_topology *topology = keeper->topology;
    const lb_machines *machines = &keeper->machines;
    double own_speed = machines->count ? machines->items[machines->own].speed : 1;
    lb_clock_page *page = keeper->page;
    page->keeper = getpid();
    page->host_count = topology->host_count;
    page->cores = topology->slots;
    page->overhead = topology->cpu.overhead;
    for (uint32_t host = 0; host < topology->host_count; host++)
        page->speeds[host] = topology->nodes[host].speed / own_speed;
    for (uint32_t host = 0; host < topology->host_count && topology->is_ecmp; host++)
        page->port_seeds[host] = (uint32_t)lb_routing_hash(topology, ~(uint64_t)host) | 1U << 31;
}

bool lb_service_prepare(lb_keeper *keeper, const char *folder, lb_error *error)
{
    /* It has a descriptor for each link and process, and frees packets by the gigabyte. */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    mallopt(M_TRIM_THRESHOLD, 256 * 1024 * 1024);
    (void)signal(SIGPIPE, SIG_IGN);

    lb_log_use_clock(&keeper->now);
    keeper->watches = epoll_create1(EPOLL_CLOEXEC);
    keeper->topology = lb_topology_load(lb_path_of("%s/" LB_STATE_TOPOLOGY, folder).text, error);
    if (!keeper->topology ||
        !lb_machines_load(lb_path_of("%s/" LB_STATE_MACHINES, folder).text, keeper->topology,
                          &keeper->machines, error) ||
        !lb_parts_make_first(keeper, error))
        return false;
    fill_page(keeper);
    return true;
}

lb_threads *lb_service_open(lb_keeper *keeper, const lb_threads_io *io, uid_t class_owner,
                            lb_error *error)
{
    static service self;
    self = (service){.listener = {LB_KEEPER_LISTENER_FD, on_connection},
                     .askers = {lb_waits_open("clock", &(struct sockaddr_un){0}), on_asker},
                     .keeper = keeper,
                     .threads = lb_threads_new(keeper, io),
                     .class_owner = class_owner};
    lb_keeper_watch(keeper, &self.listener, EPOLLIN);
    lb_keeper_watch(keeper, &self.askers, EPOLLIN);
    if (!self.threads)
        lb_fail(error, "cannot start a thread; see `ulimit -u`");
    return self.threads;
}
