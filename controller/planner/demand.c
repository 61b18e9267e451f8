#include "controller/planner/demand.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/planner/sorting.h"

void lb_demand_add(lb_demand *demand, lb_transfer transfer)
{
    demand->transfers = lb_grown(demand->transfers, demand->count, sizeof transfer);
    demand->transfers[demand->count++] = transfer;
    demand->phases = MAX(demand->phases, transfer.phase + 1);
}

void lb_demand_clear(lb_demand *demand)
{
    free(demand->transfers);
    *demand = (lb_demand){0};
}

void lb_demand_remove_job(lb_demand *demand, const bool *relays)
{
    size_t kept = 0;
    for (size_t i = 0; i < demand->count; i++)
        if (demand->transfers[i].relays != relays)
            demand->transfers[kept++] = demand->transfers[i];
    demand->count = kept;
}

static int compare(const void *one, const void *other)
{
    const lb_transfer *a = one;
    const lb_transfer *b = other;
    return lb_compare_keys((uint64_t[]){a->eligibility, a->from, a->to, a->phase},
                           (uint64_t[]){b->eligibility, b->from, b->to, b->phase}, 4);
}

void lb_demand_merge(lb_demand *demand)
{
    if (demand->count == 0)
        return;
    qsort(demand->transfers, demand->count, sizeof *demand->transfers, compare);
    lb_transfer *last = demand->transfers;
    for (const lb_transfer *next = last + 1; next < demand->transfers + demand->count; next++) {
        if (compare(last, next) != 0) {
            *++last = *next;
            continue;
        }
        last->bytes += next->bytes;
        last->order = MIN(last->order, next->order);
    }
    demand->count = (size_t)(last - demand->transfers) + 1;
}

bool lb_demand_joins(const lb_demand *demand, uint32_t from, uint32_t to)
{
    lb_transfer wanted = {from, to, .eligibility = LB_ANY_ROUTE};
    size_t at = lb_lower_bound(&wanted, demand->transfers, demand->count, sizeof wanted, compare);
    return at < demand->count && demand->transfers[at].from == from &&
           demand->transfers[at].to == to;
}

lb_demand lb_demand_of(const lb_topology *topology, lb_circuit_rule rule, const lb_traffic *traffic,
                       const uint32_t *hosts, const bool *relays)
{
    lb_demand demand = {.traffic = traffic, .hosts = hosts};
    for (const lb_traffic_row *row = traffic->rows; row < traffic->rows + traffic->count; row++) {
        uint32_t from = hosts[row->src];
        uint32_t to = hosts[row->dst];
        if (from == to || row->count == 0)
            continue;
        lb_demand_add(
            &demand, (lb_transfer){
                         .from = from,
                         .to = to,
                         .phase = row->phase,
                         .eligibility =
                             lb_eligibility_of(topology, rule, (lb_host_pair){from, to}, row->size),
                         .bytes = (double)row->size * (double)row->count,
                         .order = (uint64_t)MIN(row->src, row->dst) << 32 | MAX(row->src, row->dst),
                         .relays = relays});
    }
    lb_demand_merge(&demand);
    return demand;
}
