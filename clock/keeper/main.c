/* lambdabed-timekeeper: owns a cluster's clock and all of its links. Init starts it, hands it the
 * TAPs, and ends the cluster if it dies. docs/clock.md tells how it works. */
#include <getopt.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "clock/keeper/capture.h"
#include "clock/keeper/hosts.h"
#include "clock/keeper/loop.h"
#include "clock/keeper/schedule_watch.h"
#include "clock/keeper/spool_writer.h"
#include "clock/keeper/switches.h"
#include "clock/keeper/traffic_meter.h"
#include "common/abi/link_log.h"
#include "common/descriptors.h"
#include "common/ipc/stall_report.h"
#include "common/log.h"
#include "common/membership.h"
#include "common/memory.h"
#include "common/process.h"
#include "topologies/model/routing.h"

#define USAGE                                                                                      \
    "usage: lambdabed-timekeeper --topology FILE --counters FILE --switches FOLDER "               \
    "--link-log FILE --state FILE [--dilation N] [--no-flow-cache] [--class-owner UID]"
#define FOLLOWER_TIMEOUT 10000 /* real milliseconds */

_Static_assert(LB_MAX_HOSTS <= LB_MAX_SPEEDS, "the page has a speed for each host");

_Static_assert(LB_TREE_NETWORK >> 16 == LB_PACKET_NETWORK_PREFIX, "the library knows the network");

static lb_keeper keeper;
static lb_spool_writer spool = {.fd = -1};
static uid_t class_owner;
static int link_log;
static bool *is_down; /* by link, as that log has it */
static lb_links *links;
static lb_hosts *hosts;
static lb_switches *switches;
static lb_captures *captures;
static lb_threads *threads;
static lb_traffic_meter meter;

static void route(void *context, lb_train *train, uint32_t directed_link, lb_packet *packet)
{
    (void)context;
    lb_traffic_meter_count(&meter, directed_link, packet);
    lb_switches_route(switches, train, directed_link, packet);
}

static bool is_in_transit(void *context, uint32_t directed_link, const lb_packet *packet)
{
    (void)context;
    return lb_hosts_is_in_transit(hosts, directed_link, packet);
}

static void deliver(void *context, uint32_t directed_link, lb_packet *packet, lb_path_cost cost,
                    lb_delivery_tracker *onward, lb_time now)
{
    (void)context, (void)now;
    lb_hosts_deliver(hosts, directed_link, packet, cost, onward);
}

static void observe(void *context, uint32_t directed_link, const lb_packet *packet, unsigned frame,
                    lb_time now)
{
    (void)context, (void)now;
    lb_captures_observe(captures, directed_link, packet, frame);
}

static lb_keeper_status status(void)
{
    lb_time links_until = lb_links_busy_until(links);
    lb_time repairs_until = lb_tcp_repairs_until(lb_hosts_tcp(hosts));
    lb_keeper_status now = {.now = keeper.now,
                            .busy_until = MAX(links_until, repairs_until),
                            .real_timeouts = lb_tcp_real_timeouts(lb_hosts_tcp(hosts)),
                            .turns = lb_threads_turns(threads),
                            .switch_questions = lb_switches_questions(switches),
                            .is_spool_full = keeper.parts->memory->spool.is_full};
    lb_parts_report_escapes(&keeper, &now);
    for (size_t directed_link = 0; directed_link < 2 * keeper.topology->link_count; directed_link++)
        now.emulator_drops += keeper.counters[directed_link].emulator_drops;
    return now;
}

static bool is_switch(uint32_t directed_link)
{
    return lb_directed_link_source(keeper.topology, directed_link)->node >=
           keeper.topology->host_count;
}

static void log_link(uint32_t link, bool down)
{
    if (is_down[link] != down &&
        !lb_link_log_append(link_log, (lb_link_log_entry){keeper.now, link, down}))
        lb_give_up(&(lb_error){.text = "cannot note a link's change; is /run full?"});
    is_down[link] = down;
}

static void change_link(const lb_keeper_request *request)
{
    log_link(request->directed_link / 2, request->down);
    lb_info("link %s is %s", keeper.topology->links[request->directed_link / 2].name,
            request->down
                ? "down"
                : lb_link_parameters_describe_both(&request->parameters, &request->back).text);
    lb_links_change(links, request->directed_link / 2, request->parameters, request->back,
                    request->down);
    for (uint32_t side = 0; side < 2; side++)
        if (is_switch(request->directed_link ^ side))
            lb_switches_await_port_change(
                switches,
                lb_directed_link_source(keeper.topology, request->directed_link ^ side)->node);
    keeper.must_look = true;
}

static void trace_to(int fd)
{
    lb_info("%s", fd < 0 ? "the trace has ended" : "a trace begins");
    lb_spool_writer_open(&spool, fd, &keeper.parts->memory->spool);
    lb_recorder_switch(keeper.recorder, fd < 0 ? NULL : lb_spool_writer_append, &spool);
    keeper.parts->fds[LB_SPOOL_FD] = fd;
}

static void flush_trace(void)
{
    lb_recorder_flush(keeper.recorder);
    lb_spool_writer_flush(&spool);
}

static bool serve_request(const lb_watch *control)
{
    lb_keeper_request request;
    int fds[3];
    size_t count = LB_COUNT(fds);
    if (lb_packet_receive(control->fd, &request, sizeof request, fds, &count) != sizeof request)
        return false;
    if (request.operation == LB_KEEPER_ATTACH && is_switch(request.directed_link))
        lb_switches_attach(switches, request.directed_link, fds[0]);
    else if (request.operation == LB_KEEPER_ATTACH)
        lb_hosts_attach(hosts, request.directed_link, fds[0]);
    else if (request.operation == LB_KEEPER_CHANGE)
        change_link(&request);
    else if (request.operation == LB_KEEPER_CAPTURE)
        lb_captures_add(captures, request.directed_link / 2, fds, count);
    else if (request.operation == LB_KEEPER_TRACE)
        trace_to(count ? fds[0] : -1);
    else if (request.operation == LB_KEEPER_FLUSH)
        flush_trace();
    else if (request.operation == LB_KEEPER_TRAFFIC)
        lb_hosts_start_traffic(hosts, request.traffic);
    lb_keeper_status reply = status();
    reply.serial = request.serial;
    bool replied = lb_packet_send(control->fd, &reply, sizeof reply, NULL, 0);
    if (request.is_followed)
        poll(&(struct pollfd){control->fd, POLLIN, 0}, 1, FOLLOWER_TIMEOUT);
    return replied;
}

static void on_request(lb_watch *control)
{
    while (serve_request(control))
        continue;
}

/* NULL if a member's part cannot be made. The process then runs outside the clock. */
static const lb_part *part_for(uid_t user)
{
    lb_part *part = lb_part_of(&keeper, user);
    if (!lb_is_member(user, class_owner) || part != keeper.parts)
        return part;
    lb_error error;
    if ((part = lb_parts_add(&keeper, user, &error)))
        lb_threads_add_part(threads, part);
    else
        lb_parts_note_escape(&keeper, error.text);
    return part;
}

static void on_connection(lb_watch *listener)
{
    for (int fd; (fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(fd)) {
        const lb_part *part = part_for(lb_peer_user(fd));
        if (part)
            lb_packet_send(fd, "", 1, part->fds,
                           part->fds[LB_SPOOL_FD] < 0 ? LB_SPOOL_FD : LB_CLOCK_FDS);
    }
}

static void describe_threads(void *context, FILE *out)
{
    lb_threads_describe(context, out);
}

static void on_asker(lb_watch *listener)
{
    for (int fd; (fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        lb_waits_answer(fd, describe_threads, threads);
}

static bool make_page(lb_error *error)
{
    const lb_topology *topology = keeper.topology;
    keeper.watches = epoll_create1(EPOLL_CLOEXEC);
    if (!lb_parts_make_first(&keeper, error))
        return false;
    lb_clock_page *page = keeper.page;
    page->keeper = getpid();
    page->host_count = topology->host_count;
    page->cores = topology->slots;
    page->overhead = topology->cpu.overhead;
    for (uint32_t host = 0; host < topology->host_count; host++)
        page->speeds[host] = topology->nodes[host].speed;
    for (uint32_t host = 0; host < topology->host_count && topology->is_ecmp; host++)
        page->port_seeds[host] = (uint32_t)lb_routing_hash(topology, ~(uint64_t)host) | 1U << 31;
    for (clockid_t id = 0; id < LB_CLOCK_IDS; id++) {
        struct timespec reading;
        if (clock_gettime(id, &reading) == 0)
            page->offsets[id] = (lb_time_of(&reading) - keeper.now) / LB_SECOND * LB_SECOND;
    }
    /* The coarse clocks must agree with the fine ones, and the date should be right. */
    struct timespec date;
    clock_gettime(CLOCK_REALTIME, &date);
    page->offsets[CLOCK_REALTIME] = page->offsets[CLOCK_REALTIME_COARSE] =
        (lb_time_of(&date) - keeper.now) / LB_MILLISECOND * LB_MILLISECOND;
    return true;
}

typedef struct {
    const char *topology, *counters, *switches, *link_log, *state, *class_owner;
    double dilation;
    bool caches;
} settings;

static bool read_options(int argc, char **argv, settings *chosen, lb_error *error)
{
    static const struct option options[] = {{"topology", required_argument, NULL, 't'},
                                            {"counters", required_argument, NULL, 'c'},
                                            {"switches", required_argument, NULL, 's'},
                                            {"dilation", required_argument, NULL, 'd'},
                                            {"link-log", required_argument, NULL, 'l'},
                                            {"state", required_argument, NULL, 'a'},
                                            {"no-flow-cache", no_argument, NULL, 'n'},
                                            {"class-owner", required_argument, NULL, 'o'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        chosen->topology = option == 't' ? optarg : chosen->topology;
        chosen->counters = option == 'c' ? optarg : chosen->counters;
        chosen->switches = option == 's' ? optarg : chosen->switches;
        chosen->link_log = option == 'l' ? optarg : chosen->link_log;
        chosen->state = option == 'a' ? optarg : chosen->state;
        chosen->class_owner = option == 'o' ? optarg : chosen->class_owner;
        chosen->caches &= option != 'n';
        if (option == '?' ||
            (option == 'd' && !lb_parse_dilation(optarg, &chosen->dilation, error)))
            return lb_bad_input(error, USAGE);
    }
    return (chosen->topology && chosen->counters && chosen->switches && chosen->link_log &&
            chosen->state) ||
           lb_bad_input(error, USAGE);
}

static bool set_up(const settings *chosen, lb_error *error)
{
    static lb_watch control = {LB_KEEPER_CONTROL_FD, on_request};
    static lb_watch listener = {LB_KEEPER_LISTENER_FD, on_connection};
    static lb_watch askers = {.ready = on_asker};
    keeper.now = lb_real_now().nanoseconds; /* The two clocks begin together. */
    lb_log_use_clock(&keeper.now);
    if (!lb_parse_class_owner(chosen->class_owner, &class_owner, error) ||
        !(keeper.topology = lb_topology_load(chosen->topology, error)) || !make_page(error) ||
        !(keeper.counters = lb_counters_map(chosen->counters, keeper.topology, true, error)) ||
        !lb_traffic_meter_init(&meter, &keeper, chosen->counters, error) ||
        (link_log = lb_link_log_open(chosen->link_log, error)) < 0)
        return false;
    is_down = lb_calloc(keeper.topology->link_count, sizeof *is_down);
    keeper.recorder = lb_recorder_new(keeper.topology);
    links = lb_links_new(keeper.topology, &keeper.event_queue, keeper.counters, keeper.recorder,
                         &(lb_links_io){NULL, route, is_in_transit, deliver, observe});
    lb_rotor *rotor = lb_rotor_new(keeper.topology, &keeper.event_queue, links, keeper.counters);
    if (!lb_schedule_watch(&keeper, rotor, chosen->state, error))
        return false;
    hosts = lb_hosts_new(&keeper, links, rotor);
    switches = lb_switches_new(&keeper, links, chosen->switches, chosen->caches);
    captures = lb_captures_new(&keeper, links);
    threads = lb_threads_new(&keeper, lb_hosts_tcp(hosts));
    lb_keeper_watch(&keeper, &control, EPOLLIN);
    lb_keeper_watch(&keeper, &listener, EPOLLIN);
    askers.fd = lb_waits_open("clock", &(struct sockaddr_un){0});
    lb_keeper_watch(&keeper, &askers, EPOLLIN);
    return threads || lb_fail(error, "cannot start a thread; see `ulimit -u`");
}

int main(int argc, char **argv)
{
    /* It has a descriptor for each link and process, and frees packets by the gigabyte. */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    mallopt(M_TRIM_THRESHOLD, 256 * 1024 * 1024);
    (void)signal(SIGPIPE, SIG_IGN);

    settings chosen = {.dilation = 1, .caches = true};
    lb_error error;
    if (read_options(argc, argv, &chosen, &error) && set_up(&chosen, &error))
        lb_keeper_run(&keeper, threads, chosen.dilation);
    lb_log("%s", error.text);
    return error.bad_input ? 2 : 1;
}
