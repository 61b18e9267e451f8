#include "testbed/spread/lead_part.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"
#include "testbed/cluster/progress.h"
#include "testbed/report/provenance.h"
#include "testbed/slurm/step.h"
#include "testbed/spread/cut.h"
#include "testbed/spread/message.h"

static lb_machines machines_of(const lb_lead_orders *orders)
{
    lb_machines machines = {.items = lb_calloc(orders->task_count, sizeof(lb_machine)),
                            .count = orders->task_count};
    for (size_t i = 0; i < machines.count; i++) {
        const lb_task_arrival *task = &orders->tasks[i];
        machines.items[i] =
            (lb_machine){.name = lb_strdup(task->name),
                         .cores = task->cores,
                         .speed = lb_core_speed(task->timing, orders->tasks[LB_LEAD].timing)};
    }
    return machines;
}

static bool order_workers(lb_lead_part *lead, const lb_cluster_spec *spec, lb_error *error)
{
    lb_text address;
    lb_port_range range;
    uint16_t port = 0;
    if (!lb_slurm_node_address(spec->machines.items[LB_LEAD].name, &address, error) ||
        !lb_slurm_port_range(&range.first, &range.last, error) ||
        !(lead->gate = lb_gate_open(&lead->secret, range, &port, error)))
        return false;
    lb_worker_orders orders = {.cluster = (char *)spec->name,
                               .state_root = (char *)lb_state_root(),
                               .folder = lead->orders.folder,
                               .topology_name = (char *)spec->topology->name,
                               .topology_source = lb_provenance_source(spec->topology),
                               .plan_method = spec->plan.method,
                               .profiles = spec->profile,
                               .traces = spec->trace,
                               .takes_all_hosts = spec->takes_all_hosts,
                               .lead_address = address.text,
                               .lead_port = port,
                               .machines = spec->machines};
    bool sent = lb_peer_send_json(lead->command, LB_PEER_WORKER_ORDERS,
                                  lb_record_encode(&lb_worker_orders_type, &orders)) ||
                lb_fail(error, "cannot reach the command: %s", strerror(errno));
    free(orders.topology_source);
    return sent;
}

bool lb_lead_part_divide(lb_lead_part *lead, lb_cluster_spec *spec, lb_error *error)
{
    spec->secret = lead->secret;
    spec->machines = machines_of(&lead->orders);
    bool divided = lb_cut(spec->topology, &spec->machines, error) &&
                   (!lb_has_workers(&spec->machines) || order_workers(lead, spec, error));
    lb_close(&lead->command);
    for (size_t i = 0; i < spec->machines.count && divided; i++) {
        const lb_machine *machine = &spec->machines.items[i];
        if (machine->speed != 1)
            lb_log("a core of %s is %.2f times as fast as one of %s, which is evened out",
                   machine->name, machine->speed, spec->machines.items[LB_LEAD].name);
    }
    return divided;
}

static bool admit_worker(const lb_started *started, int socket, lb_error *error)
{
    lb_peer_message message;
    bool joined =
        (lb_peer_receive(socket, &message, error) ||
         lb_fail(error, "a machine is lost: %s", error->text)) &&
        lb_init_join(started->cluster.socket, (uint32_t)lb_peer_number(&message), socket, error);
    free(message.bytes);
    lb_close(&socket);
    return joined;
}

/* If a worker fails meanwhile, the command has this process killed. */
bool lb_lead_part_join(lb_lead_part *lead, const lb_signals *signals, lb_started *started,
                       lb_error *error)
{
    lb_start_progress progress = lb_start_progress_begin(lb_now());
    bool ok = true;
    for (size_t joined = 1; joined < lead->orders.task_count && ok;) {
        if (lb_start_progress_is_due(&progress, lb_now()))
            lb_log("%zu of %zu machines are ready", joined, lead->orders.task_count);
        struct pollfd watched[] = {{lb_gate_fd(lead->gate), POLLIN, 0}, {signals->fd, POLLIN, 0}};
        poll(watched, LB_COUNT(watched), lb_poll_timeout(lb_now(), progress.due));
        int socket = lb_gate_take(lead->gate);
        ok = (socket < 0 || admit_worker(started, socket, error)) &&
             lb_started_take_signal(started, signals, error);
        joined += socket >= 0;
    }
    lb_gate_close(lead->gate);
    lead->gate = NULL;
    return ok;
}
