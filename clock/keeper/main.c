/* lambdabed-timekeeper: owns a cluster's clock and all of its links. Init starts it, hands it the
 * TAPs, and ends the cluster if it dies. docs/clock.md tells how it works. */
#include <getopt.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

#include "clock/keeper/capture.h"
#include "clock/keeper/hosts.h"
#include "clock/keeper/loop.h"
#include "clock/keeper/schedule_watch.h"
#include "clock/keeper/service.h"
#include "clock/keeper/spool_writer.h"
#include "clock/keeper/switches.h"
#include "clock/keeper/traffic_meter.h"
#include "common/abi/link_log.h"
#include "common/abi/state_folder.h"
#include "common/log.h"
#include "common/membership.h"
#include "common/memory.h"
#include "common/process.h"

#define USAGE                                                                                      \
    "usage: lambdabed-timekeeper --state FOLDER [--dilation N] [--no-flow-cache] "                 \
    "[--class-owner UID]"
#define FOLLOWER_TIMEOUT 10000 /* real milliseconds */

static lb_keeper keeper;
static lb_spool_writer spool = {.fd = -1};
static int link_log;
static bool *is_down; /* by link, as that log has it */
static lb_links *links;
static lb_hosts *hosts;
static lb_switches *switches;
static lb_captures *captures;
static lb_threads *threads;
static lb_workers *workers;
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

static lb_activity_id begin_turn(void *context, lb_recorded_thread *thread,
                                 const lb_recorded_turn *turn, lb_tcp_query *query, uid_t member)
{
    lb_tcp *tcp = context;
    if (query)
        query->is_known = false;
    if (query && lb_member_reaches(member, lb_tcp_user(tcp, query->ends)))
        lb_tcp_answer(tcp, query);
    return lb_recorder_turn(keeper.recorder, thread, turn);
}

static void note(void *context, lb_recorded_thread *thread, lb_thread_event event)
{
    (void)context;
    if (event == LB_THREAD_DESCRIPTOR_READY)
        lb_recorder_descriptor_ready(keeper.recorder, thread, keeper.now);
    else if (event == LB_THREAD_SIGNALLED)
        lb_recorder_signal(keeper.recorder, thread, keeper.now);
    else
        lb_recorder_exit(keeper.recorder, thread, keeper.now);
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
    lb_workers_add_status(workers, &now);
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
    else if (request.operation == LB_KEEPER_JOIN)
        lb_workers_add(workers, request.machine, fds[0], fds[1]);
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

/* The clock begins at the machine's own time. */
static void set_clocks(void)
{
    lb_clock_page *page = keeper.page;
    keeper.now = lb_real_now().nanoseconds;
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
}

typedef struct {
    const char *folder, *class_owner;
    double dilation;
    bool caches;
} settings;

static bool read_options(int argc, char **argv, settings *chosen, lb_error *error)
{
    static const struct option options[] = {{"state", required_argument, NULL, 's'},
                                            {"dilation", required_argument, NULL, 'd'},
                                            {"no-flow-cache", no_argument, NULL, 'n'},
                                            {"class-owner", required_argument, NULL, 'o'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        chosen->folder = option == 's' ? optarg : chosen->folder;
        chosen->class_owner = option == 'o' ? optarg : chosen->class_owner;
        chosen->caches &= option != 'n';
        if (option == '?' ||
            (option == 'd' && !lb_parse_dilation(optarg, &chosen->dilation, error)))
            return lb_bad_input(error, USAGE);
    }
    return chosen->folder || lb_bad_input(error, USAGE);
}

static bool set_up(const settings *chosen, lb_error *error)
{
    static lb_watch control = {LB_KEEPER_CONTROL_FD, on_request};
    static lb_path counters, changes, circuits, sockets;
    counters = lb_path_of("%s/" LB_STATE_COUNTERS, chosen->folder);
    changes = lb_path_of("%s/" LB_STATE_LINK_LOG, chosen->folder);
    circuits = lb_path_of("%s/" LB_STATE_CIRCUITS, chosen->folder);
    sockets = lb_path_of("%s/" LB_STATE_SWITCHES, chosen->folder);
    uid_t class_owner = LB_NO_USER;
    if (!lb_parse_class_owner(chosen->class_owner, &class_owner, error) ||
        !lb_service_prepare(&keeper, chosen->folder, error))
        return false;
    set_clocks();
    if (!(keeper.counters = lb_counters_map(counters.text, keeper.topology, true, error)) ||
        !lb_traffic_meter_init(&meter, &keeper, counters.text, error) ||
        (link_log = lb_link_log_open(changes.text, error)) < 0)
        return false;
    is_down = lb_calloc(keeper.topology->link_count, sizeof *is_down);
    keeper.recorder = lb_recorder_new(keeper.topology);
    links = lb_links_new(keeper.topology, &keeper.event_queue, keeper.counters, keeper.recorder,
                         &(lb_links_io){NULL, route, is_in_transit, deliver, observe});
    lb_rotor *rotor = lb_rotor_new(keeper.topology, &keeper.event_queue, links, keeper.counters);
    if (!lb_schedule_watch(&keeper, rotor, circuits.text, error))
        return false;
    hosts = lb_hosts_new(&keeper, links, rotor);
    switches = lb_switches_new(&keeper, links, sockets.text, chosen->caches);
    captures = lb_captures_new(&keeper, links);
    lb_threads_io io = {lb_hosts_tcp(hosts), begin_turn, note};
    workers = lb_workers_new(&keeper, hosts, &io, chosen->folder);
    lb_keeper_watch(&keeper, &control, EPOLLIN);
    threads = lb_service_open(&keeper, &io, class_owner, error);
    return threads;
}

int main(int argc, char **argv)
{
    settings chosen = {.dilation = 1, .caches = true};
    lb_error error;
    if (read_options(argc, argv, &chosen, &error) && set_up(&chosen, &error))
        lb_keeper_run(&keeper, threads, workers, chosen.dilation);
    lb_log("%s", error.text);
    return error.bad_input ? 2 : 1;
}
