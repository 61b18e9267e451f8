#include "controller/optical/leases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/planner/sorting.h"

static uint32_t host_of(const lb_lessee *lessee)
{
    return lessee->placement->hosts[lessee->placement->rank];
}

static lb_wish *find_wish(lb_wish *wishes, size_t count, const lb_lease *lease)
{
    for (size_t i = 0; i < count; i++)
        if (lb_same_lease(&wishes[i].lease, lease))
            return &wishes[i];
    return NULL;
}

bool lb_leases_request(lb_lessees *all, lb_lessee *lessee, const lb_placement *placement,
                       const lb_lease_request *request, lb_time now, lb_error *error)
{
    size_t count = request->count;
    if (count > LB_MAX_LEASES)
        return lb_bad_input(error, "a rank may want at most %d leases at a time", LB_MAX_LEASES);
    lb_wish *wishes = lb_calloc(count, sizeof *wishes);
    for (size_t i = 0; i < count; i++) {
        const lb_lease *lease = &request->leases[i];
        uint32_t to = lease->to;
        if (to >= placement->ranks || placement->hosts[to] == placement->hosts[placement->rank] ||
            find_wish(wishes, i, lease)) {
            free(wishes);
            return lb_bad_input(error,
                                "cannot lease a circuit to rank %u; name ranks of the job that are "
                                "on other hosts, once for each purpose",
                                to);
        }
        const lb_wish *old = find_wish(lessee->wishes, lessee->count, lease);
        wishes[i] = old ? *old : (lb_wish){.lease = *lease};
        wishes[i].urgency = lease->early ? LB_CLAIM_NEXT : LB_CLAIM_NOW;
    }
    if (!lessee->placement)
        LIST_INSERT_HEAD(all, lessee, others);
    free(lessee->wishes);
    *lessee = (lb_lessee){.others = lessee->others,
                          .placement = placement,
                          .job = request->job,
                          .lapses_at = request->term > 0 ? now + MIN(request->term, LB_NEVER - now)
                                                         : LB_NEVER,
                          .wishes = wishes,
                          .count = count,
                          .changed = true};
    return true;
}

void lb_leases_leave(lb_lessee *lessee)
{
    if (lessee->placement)
        LIST_REMOVE(lessee, others);
    free(lessee->wishes);
    *lessee = (lb_lessee){0};
}

/* One wish among those of all ranks. */
typedef struct {
    uint32_t job, from, to;
    uint64_t purpose;
    lb_host_pair hosts;
    lb_lessee *lessee;
    lb_wish *wish;
    bool mutual;
    lb_circuit_claim claim; /* the lesser of the two ranks' urgencies */
} entry;

static int compare_entries(const void *one, const void *other)
{
    const entry *a = one;
    const entry *b = other;
    return lb_compare_keys((uint64_t[]){a->job, a->from, a->purpose, a->to},
                           (uint64_t[]){b->job, b->from, b->purpose, b->to}, 4);
}

/* They are sorted, so the order in which ranks have connected decides nothing. */
static entry *list_wishes(lb_lessees *all, lb_time now, size_t *count)
{
    entry *entries = NULL;
    lb_lessee *lessee = NULL;
    LIST_FOREACH (lessee, all, others) {
        for (lb_wish *wish = lessee->wishes; wish < lessee->wishes + lessee->count; wish++) {
            wish->urgency = now < lessee->lapses_at ? wish->urgency : LB_CLAIM_NONE;
            entries = lb_grown(entries, *count, sizeof *entries);
            entries[(*count)++] =
                (entry){.job = lessee->job,
                        .from = lessee->placement->rank,
                        .to = wish->lease.to,
                        .hosts = {host_of(lessee), lessee->placement->hosts[wish->lease.to]},
                        .purpose = wish->lease.purpose,
                        .lessee = lessee,
                        .wish = wish};
        }
    }
    if (entries)
        qsort(entries, *count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < *count; i++) {
        entry *each = &entries[i];
        const entry *back = bsearch(
            &(entry){
                .job = each->job, .from = each->to, .to = each->from, .purpose = each->purpose},
            entries, *count, sizeof *entries, compare_entries);
        each->mutual = back != NULL;
        each->claim = MIN(each->wish->urgency, (back ? back : each)->wish->urgency);
    }
    return entries;
}

static bool works(const lb_circuit_table *table, const lb_circuit *circuit)
{
    return circuit->state != LB_CIRCUIT_TEARING_DOWN && !lb_circuit_is_cut(table, circuit);
}

/* A wish keeps the circuit that it was granted, also when the other rank has let go. Otherwise it
 * takes the oldest between its hosts, which is the first to be up. */
static lb_circuit *circuit_for(const lb_circuit_table *table, const entry *asked)
{
    lb_circuit *oldest = NULL;
    for (size_t i = table->count; i-- > 0;) {
        lb_circuit *each = &table->circuits[i];
        if (!lb_same_hosts(lb_circuit_hosts(each), asked->hosts) || !works(table, each))
            continue;
        if (asked->wish->state == LB_WISH_GRANTED && each->id == asked->wish->circuit)
            return each;
        oldest = each;
    }
    return asked->mutual ? oldest : NULL;
}

static bool claim_existing(lb_circuit_table *table, const entry *asked)
{
    lb_circuit *circuit = circuit_for(table, asked);
    if (circuit)
        circuit->claim = MAX(circuit->claim, asked->claim);
    return circuit != NULL;
}

/* Whether there would be room once other leases have ended. */
static bool is_worth_waiting(const lb_circuit_table *table, const entry *asked)
{
    return lb_circuits_plannable_budget(table) > 0 &&
           lb_circuits_have_plannable_wavelength(table, asked->hosts) &&
           lb_circuits_plannable_ports(table, asked->hosts.a) > 0 &&
           lb_circuits_plannable_ports(table, asked->hosts.b) > 0;
}

static void update_wish(const lb_circuit_table *table, const entry *asked)
{
    const lb_circuit *circuit = circuit_for(table, asked);
    lb_wish before = *asked->wish;
    asked->wish->circuit = circuit ? circuit->id : 0;
    if (circuit)
        asked->wish->state = circuit->state == LB_CIRCUIT_UP ? LB_WISH_GRANTED : LB_WISH_WAITING;
    else
        asked->wish->state = is_worth_waiting(table, asked) ? LB_WISH_WAITING : LB_WISH_REFUSED;
    asked->lessee->changed |=
        before.state != asked->wish->state || before.circuit != asked->wish->circuit;
}

/* An idle circuit stays only while it works, and both its hosts have a rank that leases. */
static void release_useless(lb_lessees *all, lb_circuit_table *table, lb_time now)
{
    bool leases[LB_MAX_NODES] = {0};
    memset(table->reserved, 0, table->topology->node_count * sizeof *table->reserved);
    const lb_lessee *lessee = NULL;
    LIST_FOREACH (lessee, all, others) {
        leases[host_of(lessee)] = true;
        table->reserved[host_of(lessee)] |= lessee->count > 0 && now < lessee->lapses_at;
    }
    for (size_t i = 0; i < table->count; i++) {
        lb_circuit *each = &table->circuits[i];
        if (each->origin == LB_ORIGIN_LEASED && each->state != LB_CIRCUIT_TEARING_DOWN &&
            (!works(table, each) || !leases[each->hosts[0]] || !leases[each->hosts[1]]))
            lb_circuits_release(table, each);
    }
}

void lb_leases_apply(lb_lessees *all, lb_circuit_table *table, lb_time now)
{
    release_useless(all, table, now);
    for (size_t i = 0; i < table->count; i++)
        table->circuits[i].claim = LB_CLAIM_NONE;
    size_t count = 0;
    entry *entries = list_wishes(all, now, &count);
    for (size_t i = 0; i < count; i++)
        claim_existing(table, &entries[i]);
    for (lb_circuit_claim claim = LB_CLAIM_NOW; claim > LB_CLAIM_NONE; claim--)
        for (size_t i = 0; i < count; i++)
            if (entries[i].mutual && entries[i].claim == claim &&
                !claim_existing(table, &entries[i]))
                lb_circuits_lease(table, entries[i].hosts, claim, now);
    for (size_t i = 0; i < count; i++)
        update_wish(table, &entries[i]);
    free(entries);
}

lb_lease_status lb_leases_status(const lb_lessee *lessee, const lb_circuit_table *table,
                                 uint32_t host)
{
    lb_lease_status status = {.free_ports = lb_circuits_plannable_ports(table, host),
                              .free_budget = lb_circuits_plannable_budget(table),
                              .granted = lb_calloc(lessee->count, sizeof(lb_lease)),
                              .refused = lb_calloc(lessee->count, sizeof(lb_lease))};
    for (size_t i = 0; i < lessee->count; i++) {
        if (lessee->wishes[i].state == LB_WISH_GRANTED)
            status.granted[status.granted_count++] = lessee->wishes[i].lease;
        if (lessee->wishes[i].state == LB_WISH_REFUSED)
            status.refused[status.refused_count++] = lessee->wishes[i].lease;
    }
    return status;
}

/* In a list that is sorted by destination, it takes the place of all routes to its own. */
static void replace_routes(lb_route **routes, size_t *count, lb_route route)
{
    size_t first = 0;
    while (first < *count && (*routes)[first].to < route.to)
        first++;
    size_t end = first;
    while (end < *count && (*routes)[end].to == route.to)
        end++;
    *routes = lb_realloc(*routes, *count + 1, sizeof route);
    memmove(*routes + first + 1, *routes + end, (*count - end) * sizeof route);
    (*routes)[first] = route;
    *count = *count - (end - first) + 1;
}

void lb_leases_add_routes(const lb_lessee *lessee, const lb_circuit_table *table,
                          lb_route_table *routes)
{
    for (size_t i = 0; i < lessee->count; i++) {
        const lb_wish *wish = &lessee->wishes[i];
        for (const lb_circuit *each = table->circuits; each < table->circuits + table->count;
             each++) {
            if (wish->state != LB_WISH_GRANTED || each->id != wish->circuit)
                continue;
            size_t end = each->hosts[1] == host_of(lessee);
            lb_route route = {.to = wish->lease.to,
                              .via = wish->lease.to,
                              .local = lb_circuit_address(table->topology, each, end),
                              .remote = lb_circuit_address(table->topology, each, !end)};
            replace_routes(&routes->routes, &routes->count, route);
            route.parts = LB_ROUTE_PARTS;
            if (routes->own)
                replace_routes(&routes->own, &routes->own_count, route);
        }
    }
}
