#include "controller/optical/circuits.h"

#include <assert.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"
#include "controller/optical/circuit_states.h"

uint32_t lb_circuits_plannable_budget(const lb_circuit_table *table)
{
    if (table->is_scheduled)
        return 0;
    uint32_t left = table->budget;
    for (size_t i = 0; i < table->count; i++)
        left -= lb_circuit_is_fixed(&table->circuits[i]);
    return left;
}

void lb_circuits_init(lb_circuit_table *table, const lb_topology *topology, uint32_t budget)
{
    *table = (lb_circuit_table){.topology = topology, .budget = budget, .revision = 1};
    table->failed = lb_calloc(topology->node_count, sizeof *table->failed);
    table->reserved = lb_calloc(topology->node_count, sizeof *table->reserved);
}

void lb_circuits_clear(lb_circuit_table *table)
{
    free(table->circuits);
    free(table->failed);
    free(table->reserved);
    table->circuits = NULL;
    table->failed = NULL;
    table->reserved = NULL;
    table->count = 0;
}

lb_circuit_table lb_circuits_copy(const lb_circuit_table *table)
{
    lb_circuit_table copy = *table;
    copy.circuits = lb_calloc(table->count + 1, sizeof *copy.circuits);
    for (size_t i = 0; i < table->count; i++)
        copy.circuits[i] = table->circuits[i];
    size_t nodes = table->topology->node_count;
    copy.failed = lb_calloc(nodes, sizeof *copy.failed);
    copy.reserved = lb_calloc(nodes, sizeof *copy.reserved);
    memcpy(copy.failed, table->failed, nodes * sizeof *copy.failed);
    memcpy(copy.reserved, table->reserved, nodes * sizeof *copy.reserved);
    return copy;
}

static const char *name_of(const lb_circuit_table *table, uint32_t node)
{
    return table->topology->nodes[node].name;
}

static uint32_t ports_of(const lb_circuit_table *table, uint32_t node)
{
    return table->topology->nodes[node].optical_ports;
}

static lb_circuit *holder_of(const lb_circuit_table *table, uint32_t host, uint32_t port)
{
    for (size_t i = 0; i < table->count; i++)
        for (size_t end = 0; end < 2; end++)
            if (table->circuits[i].hosts[end] == host && table->circuits[i].ports[end] == port &&
                !lb_circuit_is_released(&table->circuits[i]))
                return &table->circuits[i];
    return NULL;
}

bool lb_circuit_is_cut(const lb_circuit_table *table, const lb_circuit *circuit)
{
    return table->failed[circuit->hosts[0]][circuit->ports[0]] ||
           table->failed[circuit->hosts[1]][circuit->ports[1]];
}

bool lb_circuit_is_routed_over(const lb_circuit_table *table, const lb_circuit *circuit)
{
    return circuit->state == LB_CIRCUIT_UP && circuit->origin != LB_ORIGIN_LEASED &&
           !lb_circuit_is_cut(table, circuit);
}

uint32_t lb_circuit_address(const lb_topology *topology, const lb_circuit *circuit, size_t end)
{
    return lb_topology_optical_link(topology, circuit->hosts[end], circuit->ports[end])
        ->lower.address;
}

/* A free port has the lowest. */
static int priority_of(const lb_circuit *circuit)
{
    if (!circuit)
        return 0;
    if (lb_circuit_is_fixed(circuit))
        return 3 + LB_CLAIM_NOW;
    if (circuit->claim != LB_CLAIM_NONE)
        return 2 + (int)circuit->claim;
    return circuit->origin == LB_ORIGIN_PLANNED ? 2 : 1;
}

uint32_t lb_circuits_plannable_ports(const lb_circuit_table *table, uint32_t host)
{
    uint32_t count = 0;
    for (uint32_t port = 0; port < ports_of(table, host); port++) {
        const lb_circuit *holder = holder_of(table, host, port);
        count += !table->failed[host][port] && !(holder && lb_circuit_is_fixed(holder));
    }
    return count;
}

/* Among the ports that work, or those that do not, the lowest whose holder has the least priority.
 * That must be less than the newcomer's. */
static bool find_cheapest_port(const lb_circuit_table *table, uint32_t host, bool failed,
                               const lb_circuit *newcomer, uint32_t *port)
{
    int least = priority_of(newcomer);
    for (uint32_t each = 0; each < ports_of(table, host); each++) {
        int priority = priority_of(holder_of(table, host, each));
        if (table->failed[host][each] == failed && priority < least) {
            least = priority;
            *port = each;
        }
    }
    return least < priority_of(newcomer);
}

/* As a last resort, a fixed circuit takes a port that has failed. */
static bool find_port(const lb_circuit_table *table, uint32_t host, const lb_circuit *newcomer,
                      uint32_t *port, lb_error *error)
{
    uint32_t ports = ports_of(table, host);
    if (find_cheapest_port(table, host, false, newcomer, port) ||
        (lb_circuit_is_fixed(newcomer) && find_cheapest_port(table, host, true, newcomer, port)))
        return true;
    const lb_circuit *holder = holder_of(table, host, 0);
    if (ports > 1 || !holder)
        return lb_fail(error,
                       "blocked: all %u optical ports of %s are in use; delete one of its circuits",
                       ports, name_of(table, host));
    return lb_fail(error,
                   "blocked: the optical port of %s is in use by its circuit to %s; "
                   "delete that circuit first",
                   name_of(table, host), name_of(table, holder->hosts[holder->hosts[0] == host]));
}

static bool check_pair(const lb_circuit_table *table, lb_host_pair pair, lb_error *error)
{
    if (table->topology->optical.node == LB_NO_NODE)
        return lb_bad_input(error,
                            "%s has no optical network; add an `optical` section to its file",
                            table->topology->name);
    if (table->is_scheduled)
        return lb_bad_input(
            error,
            "a schedule has all optical ports, so there can be no circuit beside it; start the "
            "cluster with --plan none, or end the schedule with the request schedule-set");
    if (pair.a == pair.b)
        return lb_bad_input(error, "a circuit cannot join %s to itself; name two different %s",
                            name_of(table, pair.a), lb_attachment_of(table->topology)->ends);
    return true;
}

/* Counts the circuits that hold a place in the budget, and have at least this priority. */
static size_t held(const lb_circuit_table *table, int priority)
{
    size_t count = 0;
    for (size_t i = 0; i < table->count; i++)
        count += !lb_circuit_is_released(&table->circuits[i]) &&
                 priority_of(&table->circuits[i]) >= priority;
    return count;
}

static bool check_budget(const lb_circuit_table *table, const lb_circuit *newcomer, lb_error *error)
{
    return held(table, priority_of(newcomer)) < table->budget ||
           lb_fail(error,
                   "blocked: the budget of %u circuit%s is spent; delete a circuit, or start the "
                   "cluster with a larger --circuits",
                   table->budget, table->budget == 1 ? "" : "s");
}

static bool is_rival(const lb_circuit_table *table, const lb_circuit *circuit, lb_host_pair pair)
{
    return lb_circuits_share_wavelengths(table->topology, pair, lb_circuit_hosts(circuit));
}

/* Whether the circuits of at least this priority leave a wavelength for the pair. */
static bool has_wavelength(const lb_circuit_table *table, lb_host_pair pair, int priority)
{
    if (!lb_circuit_needs_wavelength(table->topology, pair))
        return true;
    size_t count = 0;
    for (const lb_circuit *each = table->circuits; each < table->circuits + table->count; each++)
        count += !lb_circuit_is_released(each) && priority_of(each) >= priority &&
                 is_rival(table, each, pair);
    return count < table->topology->optical.wavelengths;
}

bool lb_circuits_have_plannable_wavelength(const lb_circuit_table *table, lb_host_pair pair)
{
    return has_wavelength(table, pair, priority_of(&(lb_circuit){.origin = LB_ORIGIN_USER}));
}

static bool check_wavelength(const lb_circuit_table *table, const lb_circuit *newcomer,
                             lb_error *error)
{
    lb_host_pair pair = lb_circuit_hosts(newcomer);
    return has_wavelength(table, pair, priority_of(newcomer)) ||
           lb_refuse_wavelength(table->topology, pair, error) ||
           lb_fail(error, "blocked: %s", error->text);
}

/* The teardown has no deadline and so is never undone, as another circuit may take the ports. */
void lb_circuits_release(lb_circuit_table *table, lb_circuit *circuit)
{
    if (!circuit)
        return;
    assert(!lb_circuit_is_fixed(circuit));
    lb_circuits_tear_down(table, circuit, 0);
}

/* The newest of those with the least priority, among all or among the rivals of a pair. */
static lb_circuit *cheapest_circuit(const lb_circuit_table *table, const lb_host_pair *pair)
{
    lb_circuit *cheapest = NULL;
    for (size_t i = 0; i < table->count; i++)
        if (!lb_circuit_is_released(&table->circuits[i]) &&
            (!pair || is_rival(table, &table->circuits[i], *pair)) &&
            (!cheapest || priority_of(&table->circuits[i]) <= priority_of(cheapest)))
            cheapest = &table->circuits[i];
    return cheapest;
}

static uint64_t add(lb_circuit_table *table, lb_circuit ends, lb_time now, lb_error *error)
{
    lb_host_pair pair = lb_circuit_hosts(&ends);
    if (!check_pair(table, pair, error) ||
        !find_port(table, pair.a, &ends, &ends.ports[0], error) ||
        !find_port(table, pair.b, &ends, &ends.ports[1], error) ||
        !check_wavelength(table, &ends, error) || !check_budget(table, &ends, error))
        return 0;
    lb_circuits_release(table, holder_of(table, pair.a, ends.ports[0]));
    lb_circuits_release(table, holder_of(table, pair.b, ends.ports[1]));
    if (!has_wavelength(table, pair, 0))
        lb_circuits_release(table, cheapest_circuit(table, &pair));
    if (held(table, 0) >= table->budget)
        lb_circuits_release(table, cheapest_circuit(table, NULL));
    lb_circuit *circuit = lb_circuits_begin(table, &ends, now);
    assert(held(table, 0) <= table->budget);
    lb_debug("setting up a circuit between %s and %s", name_of(table, pair.a),
             name_of(table, pair.b));
    circuit->requested = ends.origin == LB_ORIGIN_USER;
    return circuit->id;
}

uint64_t lb_circuits_add(lb_circuit_table *table, lb_host_pair pair, lb_circuit_origin origin,
                         lb_time now, lb_error *error)
{
    return add(table, (lb_circuit){.hosts = {pair.a, pair.b}, .origin = origin}, now, error);
}

bool lb_circuits_lease(lb_circuit_table *table, lb_host_pair pair, lb_circuit_claim claim,
                       lb_time now)
{
    lb_circuit ends = {.hosts = {pair.a, pair.b}, .origin = LB_ORIGIN_LEASED, .claim = claim};
    lb_error blocked;
    return add(table, ends, now, &blocked) != 0;
}

static size_t count_planned(const lb_circuit_table *table, lb_host_pair pair)
{
    size_t count = 0;
    for (const lb_circuit *each = table->circuits; each < table->circuits + table->count; each++)
        count += each->origin == LB_ORIGIN_PLANNED && !lb_circuit_is_released(each) &&
                 lb_same_hosts(lb_circuit_hosts(each), pair);
    return count;
}

bool lb_circuits_apply_plan(lb_circuit_table *table, const lb_splits *wanted, lb_time now)
{
    bool begun = false;
    for (size_t i = table->count; i-- > 0;) {
        lb_circuit *each = &table->circuits[i];
        lb_host_pair pair = lb_circuit_hosts(each);
        bool goes = each->origin == LB_ORIGIN_PLANNED && !lb_circuit_is_released(each) &&
                    (lb_circuit_is_cut(table, each) ||
                     (each->claim == LB_CLAIM_NONE &&
                      count_planned(table, pair) > lb_splits_count(wanted, pair)));
        lb_circuits_release(table, goes ? each : NULL);
        begun |= goes;
    }
    lb_error blocked; /* Its traffic takes the tree. */
    for (size_t i = 0; i < wanted->circuit_count; i++)
        if (!table->reserved[wanted->circuits[i].a] && !table->reserved[wanted->circuits[i].b] &&
            count_planned(table, wanted->circuits[i]) <
                lb_splits_count(wanted, wanted->circuits[i]))
            begun |=
                lb_circuits_add(table, wanted->circuits[i], LB_ORIGIN_PLANNED, now, &blocked) != 0;
    return begun;
}

uint64_t lb_circuits_delete(lb_circuit_table *table, lb_host_pair pair, lb_time now,
                            lb_error *error)
{
    if (!check_pair(table, pair, error))
        return 0;
    for (size_t i = table->count; i-- > 0;) {
        lb_circuit *circuit = &table->circuits[i];
        if (lb_same_hosts(lb_circuit_hosts(circuit), pair) &&
            circuit->state != LB_CIRCUIT_TEARING_DOWN) {
            lb_circuits_tear_down(table, circuit, now);
            return circuit->id;
        }
    }
    lb_bad_input(error,
                 "there is no circuit between %s and %s to delete; see `lambdabed circuit list`",
                 name_of(table, pair.a), name_of(table, pair.b));
    return 0;
}

/* Marks the first pair that names the circuit and is not marked yet. */
static bool claim_pair(const lb_circuit *circuit, const lb_host_pair *pairs, size_t count,
                       bool *exists)
{
    for (size_t i = 0; i < count; i++)
        if (!exists[i] && lb_same_hosts(lb_circuit_hosts(circuit), pairs[i]))
            return exists[i] = true;
    return false;
}

static void release_unless_listed(lb_circuit_table *table, const lb_host_pair *pairs, size_t count,
                                  bool *exists)
{
    for (size_t i = 0; i < table->count; i++) {
        lb_circuit *each = &table->circuits[i];
        bool goes = each->state == LB_CIRCUIT_TEARING_DOWN;
        if (!lb_circuit_is_fixed(each) || (!goes && claim_pair(each, pairs, count, exists)))
            continue;
        each->is_replaced = true;
        each->deadline = LB_NEVER;
        lb_circuits_release(table, goes ? NULL : each);
    }
}

bool lb_circuits_replace(lb_circuit_table *table, const lb_host_pair *pairs, size_t count,
                         lb_time now, lb_error *error)
{
    lb_circuit_table changed = lb_circuits_copy(table);
    bool *exists = lb_calloc(count + 1, sizeof *exists);
    release_unless_listed(&changed, pairs, count, exists);
    size_t i = 0;
    while (i < count &&
           (exists[i] || lb_circuits_add(&changed, pairs[i], LB_ORIGIN_USER, now, error)))
        i++;
    free(exists);
    lb_circuits_clear(i == count ? table : &changed);
    if (i == count) {
        *table = changed;
        return true;
    }
    bool is_bad = error->bad_input;
    lb_fail(error, "circuit %zu, between %s and %s: %s", i + 1, name_of(table, pairs[i].a),
            name_of(table, pairs[i].b), error->text);
    error->bad_input = is_bad;
    return false;
}

bool lb_circuits_restore(lb_circuit_table *table, const lb_circuit *saved, lb_time now,
                         lb_error *error)
{
    if (saved->state == LB_CIRCUIT_TEARING_DOWN) {
        lb_circuits_resume(table, saved, now);
        return true;
    }
    if (!check_pair(table, lb_circuit_hosts(saved), error) || !check_budget(table, saved, error))
        return false;
    for (size_t end = 0; end < 2; end++)
        if (saved->ports[end] >= ports_of(table, saved->hosts[end]) ||
            holder_of(table, saved->hosts[end], saved->ports[end]))
            return lb_fail(error, "%s has no free optical port %u",
                           name_of(table, saved->hosts[end]), saved->ports[end]);
    lb_circuits_resume(table, saved, now);
    return true;
}
