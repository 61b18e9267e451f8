#include "controller/optical/circuit_states.h"

#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/optical/draining.h"

static bool share_a_port(const lb_circuit *one, const lb_circuit *other)
{
    for (size_t ends = 0; ends < 4; ends++)
        if (one->hosts[ends / 2] == other->hosts[ends % 2] &&
            one->ports[ends / 2] == other->ports[ends % 2])
            return true;
    return false;
}

static void begin_set_up_if_clear(const lb_circuit_table *table, lb_circuit *circuit, lb_time now)
{
    size_t places = 0;
    size_t wavelengths = 0;
    for (const lb_circuit *each = table->circuits; each < table->circuits + table->count; each++) {
        if (each->drain.is_on && share_a_port(each, circuit))
            return;
        bool counts =
            each->drain.is_on || (!lb_circuit_is_released(each) && each->set_up_at != LB_NEVER);
        places += counts;
        wavelengths +=
            counts && lb_circuits_share_wavelengths(table->topology, lb_circuit_hosts(circuit),
                                                    lb_circuit_hosts(each));
    }
    if (places < table->budget && wavelengths < MAX(table->topology->optical.wavelengths, 1))
        circuit->set_up_at = now + table->topology->optical.setup;
}

lb_circuit *lb_circuits_begin(lb_circuit_table *table, const lb_circuit *ends, lb_time now)
{
    table->circuits = lb_realloc(table->circuits, table->count + 1, sizeof *ends);
    lb_circuit *circuit = &table->circuits[table->count++];
    *circuit = (lb_circuit){.hosts = {ends->hosts[0], ends->hosts[1]},
                            .ports = {ends->ports[0], ends->ports[1]},
                            .state = ends->state,
                            .origin = ends->origin,
                            .claim = ends->claim,
                            .id = ++table->last_id,
                            .set_up_at = LB_NEVER,
                            .deadline = LB_NEVER};
    begin_set_up_if_clear(table, circuit, now);
    return circuit;
}

static void drop(lb_circuit_table *table, lb_circuit *circuit)
{
    size_t later = --table->count - (size_t)(circuit - table->circuits);
    memmove(circuit, circuit + 1, later * sizeof *circuit);
}

static void await_switch(lb_circuit_table *table, lb_circuit *circuit, lb_time deadline)
{
    circuit->revision = ++table->revision;
    circuit->deadline = deadline;
}

static void remove_flows(lb_circuit_table *table, lb_circuit *circuit, lb_time now)
{
    circuit->drain.is_on = false;
    await_switch(table, circuit,
                 lb_circuit_is_released(circuit) ? LB_NEVER : now + LB_SWITCH_TIMEOUT);
}

void lb_circuits_tear_down(lb_circuit_table *table, lb_circuit *circuit, lb_time now)
{
    memset(&circuit->drain, 0, sizeof circuit->drain);
    circuit->drain.is_on = lb_draining_is_needed(table, circuit);
    circuit->was_up = circuit->state == LB_CIRCUIT_UP;
    circuit->state = LB_CIRCUIT_TEARING_DOWN;
    if (!circuit->drain.is_on)
        remove_flows(table, circuit, now);
}

/* The switch may still act on what it was sent. The new revision corrects that, and no later
 * circuit on these ports comes up before the switch has confirmed it. */
static void undo(lb_circuit_table *table, lb_circuit *circuit)
{
    await_switch(table, circuit, LB_NEVER);
    circuit->drain.is_on = false;
    if (circuit->state == LB_CIRCUIT_SETTING_UP) {
        drop(table, circuit);
        return;
    }
    circuit->state = circuit->was_up ? LB_CIRCUIT_UP : LB_CIRCUIT_SETTING_UP;
    circuit->lit = circuit->was_up;
}

void lb_circuits_undo(lb_circuit_table *table, uint64_t id)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->circuits[i].id == id)
            undo(table, &table->circuits[i]);
}

/* It may have been draining, but not beside an earlier one on its ports. */
static void resume_teardown(lb_circuit_table *table, const lb_circuit *saved, lb_time now)
{
    bool drains = table->ranks_back_at && saved->origin != LB_ORIGIN_LEASED;
    for (const lb_circuit *each = table->circuits; each < table->circuits + table->count; each++)
        drains &= !share_a_port(each, saved);
    if (!drains && lb_circuit_is_released(saved))
        return;
    lb_circuit *going = lb_circuits_begin(table, saved, now);
    going->is_replaced = lb_circuit_is_fixed(saved); /* A later one may have its ports. */
    going->drain.is_on = drains;
    await_switch(table, going, LB_NEVER);
}

void lb_circuits_resume(lb_circuit_table *table, const lb_circuit *saved, lb_time now)
{
    if (saved->state == LB_CIRCUIT_TEARING_DOWN) {
        resume_teardown(table, saved, now);
        return;
    }
    lb_circuit *circuit = lb_circuits_begin(table, saved, now);
    circuit->lit = circuit->state == LB_CIRCUIT_UP;
    await_switch(table, circuit, LB_NEVER);
}

static bool is_dark(const lb_circuit *circuit)
{
    return circuit->state == LB_CIRCUIT_SETTING_UP && !circuit->lit;
}

static void succeed(lb_circuit_table *table, lb_circuit *circuit, lb_circuit_outcome *outcome)
{
    bool adding = circuit->state == LB_CIRCUIT_SETTING_UP;
    circuit->deadline = LB_NEVER;
    if (adding)
        circuit->state = LB_CIRCUIT_UP;
    outcome->kind = adding ? LB_CIRCUIT_CAME_UP : LB_CIRCUIT_WENT_DOWN;
    outcome->circuit = *circuit;
    if (!adding)
        drop(table, circuit);
}

static void give_up(lb_circuit_table *table, lb_circuit *circuit, const lb_progress *progress,
                    lb_circuit_outcome *outcome)
{
    bool adding = circuit->state == LB_CIRCUIT_SETTING_UP;
    const lb_node *nodes = table->topology->nodes;
    lb_error *error = &outcome->error;
    if (progress->refused >= circuit->revision)
        lb_fail(error, "refused the change: %s", progress->refusal.text);
    else
        lb_fail(error, "did not answer within %d s; see `lambdabed status`, and try again",
                (int)(LB_SWITCH_TIMEOUT / LB_SECOND));
    lb_fail(error, "the circuit between %s and %s was not %s: switch %s %s",
            nodes[circuit->hosts[0]].name, nodes[circuit->hosts[1]].name,
            adding ? "added" : "deleted", nodes[table->topology->optical.node].name, error->text);
    outcome->kind = adding ? LB_CIRCUIT_NOT_ADDED : LB_CIRCUIT_NOT_DELETED;
    outcome->circuit = *circuit;
    undo(table, circuit);
}

bool lb_circuits_next(lb_circuit_table *table, const lb_progress *progress, lb_time now,
                      lb_circuit_outcome *outcome)
{
    if (now >= table->ranks_back_at)
        table->ranks_back_at = 0;
    for (size_t i = 0; i < table->count; i++)
        if (table->circuits[i].drain.is_on && lb_draining_is_over(table, &table->circuits[i], now))
            remove_flows(table, &table->circuits[i], now);
    for (size_t i = 0; i < table->count; i++) {
        lb_circuit *circuit = &table->circuits[i];
        if (is_dark(circuit) && circuit->set_up_at == LB_NEVER)
            begin_set_up_if_clear(table, circuit, now);
        if (is_dark(circuit) && now >= circuit->set_up_at) {
            circuit->lit = true;
            await_switch(table, circuit, circuit->requested ? now + LB_SWITCH_TIMEOUT : LB_NEVER);
        }
        if (is_dark(circuit) || circuit->drain.is_on || circuit->state == LB_CIRCUIT_UP)
            continue;
        if (progress->confirmed >= circuit->revision) {
            succeed(table, circuit, outcome);
            return true;
        }
        if (circuit->deadline != LB_NEVER &&
            (progress->refused >= circuit->revision || now >= circuit->deadline)) {
            give_up(table, circuit, progress, outcome);
            return true;
        }
    }
    return false;
}

lb_time lb_circuits_deadline(const lb_circuit_table *table)
{
    lb_time first = LB_NEVER;
    for (size_t i = 0; i < table->count; i++) {
        const lb_circuit *circuit = &table->circuits[i];
        lb_time deadline = circuit->drain.is_on ? circuit->drain.look_at
                           : is_dark(circuit)   ? circuit->set_up_at
                                                : circuit->deadline;
        if (deadline < first)
            first = deadline;
    }
    return first;
}

static uint32_t switch_port(const lb_circuit_table *table, const lb_circuit *circuit, size_t end)
{
    return lb_topology_optical_link(table->topology, circuit->hosts[end], circuit->ports[end])
        ->upper.port;
}

lb_flow_set lb_circuits_program(const lb_circuit_table *table)
{
    lb_flow_set program = {0};
    for (size_t i = 0; i < table->count; i++) {
        const lb_circuit *circuit = &table->circuits[i];
        if (circuit->drain.is_on || (circuit->lit && circuit->state != LB_CIRCUIT_TEARING_DOWN))
            lb_flows_add_circuit(&program, switch_port(table, circuit, 0),
                                 switch_port(table, circuit, 1));
    }
    return program;
}
