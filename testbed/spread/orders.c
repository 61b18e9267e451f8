#include "testbed/spread/orders.h"

// clang-format off
const lb_record_type lb_core_timing_type = LB_RECORD_TYPE(lb_core_timing,
    LB_FIELD(lb_core_timing, fastest),
    LB_FIELD(lb_core_timing, upper_quartile));

const lb_record_type lb_task_arrival_type = LB_RECORD_TYPE(lb_task_arrival,
    LB_FIELD(lb_task_arrival, version),
    LB_FIELD(lb_task_arrival, name),
    LB_FIELD(lb_task_arrival, step),
    LB_FIELD(lb_task_arrival, number),
    LB_FIELD(lb_task_arrival, count),
    LB_FIELD(lb_task_arrival, cores),
    LB_FIELD(lb_task_arrival, timing, .type = &lb_core_timing_type));

const lb_record_type lb_lead_orders_type = LB_RECORD_TYPE(lb_lead_orders,
    LB_LIST_FIELD(lb_lead_orders, command_line.items, command_line.count, .key = "command_line",
                  .is_bytes = true),
    LB_FIELD(lb_lead_orders, folder, .is_bytes = true),
    LB_LIST_FIELD(lb_lead_orders, tasks, task_count, .type = &lb_task_arrival_type));

const lb_record_type lb_worker_orders_type = LB_RECORD_TYPE(lb_worker_orders,
    LB_FIELD(lb_worker_orders, cluster),
    LB_FIELD(lb_worker_orders, state_root, .is_bytes = true),
    LB_FIELD(lb_worker_orders, folder, .is_bytes = true),
    LB_FIELD(lb_worker_orders, topology_name, .is_bytes = true),
    LB_FIELD(lb_worker_orders, topology_source),
    LB_FIELD(lb_worker_orders, plan_method),
    LB_FIELD(lb_worker_orders, profiles),
    LB_FIELD(lb_worker_orders, traces),
    LB_FIELD(lb_worker_orders, takes_all_hosts),
    LB_FIELD(lb_worker_orders, lead_address),
    LB_FIELD(lb_worker_orders, lead_port),
    LB_FIELD(lb_worker_orders, machines, .type = &lb_machines_type));
// clang-format on
