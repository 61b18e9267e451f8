#include "topologies/model/machines.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/memory.h"

// clang-format off
static const lb_record_type machine_type = LB_RECORD_TYPE(lb_machine,
    LB_FIELD(lb_machine, name),
    LB_FIELD(lb_machine, cores),
    LB_FIELD(lb_machine, speed),
    LB_LIST_FIELD(lb_machine, hosts.items, hosts.count, .key = "hosts"));

const lb_record_type lb_machines_type = LB_RECORD_TYPE(lb_machines,
    LB_LIST_FIELD(lb_machines, items, count, .key = "machines", .type = &machine_type),
    LB_FIELD(lb_machines, own));
// clang-format on

bool lb_machines_index(lb_machines *machines, const lb_topology *topology, lb_error *error)
{
    machines->of_node = lb_calloc(topology->node_count, sizeof *machines->of_node);
    for (uint32_t machine = 0; machine < machines->count; machine++) {
        const lb_strv *hosts = &machines->items[machine].hosts;
        for (size_t i = 0; i < hosts->count; i++) {
            uint32_t host = 0;
            if (!lb_topology_host(topology, hosts->items[i], &host, error))
                return false;
            machines->of_node[host] = machine;
        }
    }
    return true;
}

bool lb_machines_load(const char *path, const lb_topology *topology, lb_machines *machines,
                      lb_error *error)
{
    *machines = (lb_machines){0};
    if (access(path, F_OK) < 0)
        return true;
    json_t *json = json_load_file(path, 0, NULL);
    bool loaded = lb_record_decode(&lb_machines_type, json, machines, error) &&
                  (!topology || lb_machines_index(machines, topology, error));
    json_decref(json);
    return loaded || lb_fail(error, "cannot read %s: %s", path, error->text);
}

json_t *lb_machines_json(const lb_machines *machines)
{
    json_t *list = machines->count ? json_array() : NULL;
    for (size_t i = 0; i < machines->count; i++)
        json_array_append_new(list, lb_record_encode(&machine_type, &machines->items[i]));
    return list;
}

bool lb_machines_require_one(const lb_machines *machines, const char *what, lb_error *error)
{
    return !lb_has_workers(machines) ||
           lb_fail(error, "%s cannot be spread over machines; ask Slurm for one node", what);
}

bool lb_machine_blame(const char *name, lb_error *error)
{
    return lb_fail(error, "on the machine %s: %s", name, error->text);
}

void lb_machines_clear(lb_machines *machines)
{
    free(machines->of_node);
    lb_record_clear(&lb_machines_type, machines);
}
