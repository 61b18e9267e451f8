#include "testbed/report/network_history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/optical/state_file.h"
#include "topologies/model/attachment.h"
#include "topologies/model/events.h"

#define MAX_SPANS 10000

static double seconds_between(lb_time from, lb_time to)
{
    return (double)(to - from) / LB_SECOND;
}

bool lb_network_history_add_link_changes(const lb_cluster *cluster, lb_time since,
                                         lb_run_report *report, lb_error *error)
{
    lb_init_reply reply;
    if (!lb_init_call(cluster->socket, &(lb_init_request){.operation = LB_INIT_LINK}, &reply, NULL,
                      error))
        return false;
    json_t *changes = reply.links.changes;
    bool ok = json_is_array(changes);
    for (size_t i = 0; i < json_array_size(changes) && ok; i++) {
        json_t *change = json_array_get(changes, i);
        json_int_t at = 0;
        ok = json_unpack(change, "{sI}", "at", &at) == 0;
        json_object_set_new(change, "seconds", json_real(seconds_between(since, at)));
        json_object_del(change, "at");
    }
    report->link_changes_json = ok ? json_incref(changes) : NULL;
    lb_init_reply_clear(LB_INIT_LINK, &reply);
    return ok || lb_fail(error, "init's 'changes' are not a list of changes with their times; use "
                                "the lambdabed that started the cluster");
}

// clang-format off
/* What lambdabed-events notes of each event that it has carried out. */
static const lb_record_type event_outcome_type = LB_RECORD_TYPE(lb_reported_event,
    LB_FIELD(lb_reported_event, seconds),
    LB_FIELD(lb_reported_event, times),
    LB_FIELD(lb_reported_event, error, .nullable = true, .is_bytes = true));
// clang-format on

static lb_reported_event event_of(const lb_topology_event *planned, const json_t *outcome)
{
    lb_reported_event event = {.seconds = NAN};
    lb_error error;
    if (outcome && !lb_record_decode(&event_outcome_type, outcome, &event, &error))
        event = (lb_reported_event){.seconds = NAN,
                                    .error = lb_format("in its outcome, %s", error.text)};
    event.what = lb_strdup(planned->what);
    event.at = seconds_between(0, planned->at);
    return event;
}

void lb_network_history_add_events(const lb_cluster *cluster, lb_run_report *report)
{
    json_t *outcomes = json_load_file(lb_state_path(cluster->name, LB_STATE_EVENTS).text, 0, NULL);
    report->event_count = cluster->topology->event_count;
    report->events = lb_calloc(report->event_count, sizeof *report->events);
    for (size_t i = 0; i < report->event_count; i++)
        report->events[i] = event_of(&cluster->topology->events[i], json_array_get(outcomes, i));
    json_decref(outcomes);
}

typedef struct {
    lb_strv hosts;
    uint32_t *ports;
    size_t port_count;
} logged_circuit;

/* A line of the controller's history of circuits. */
typedef struct {
    lb_time at;
    lb_circuit_change change;
    logged_circuit circuit;
} circuit_change;

// clang-format off
static const lb_record_type logged_circuit_type = LB_RECORD_TYPE(logged_circuit,
    LB_LIST_FIELD(logged_circuit, hosts.items, hosts.count, .key = "hosts"),
    LB_LIST_FIELD(logged_circuit, ports, port_count));

static const lb_record_type circuit_change_type = LB_RECORD_TYPE(circuit_change,
    LB_FIELD(circuit_change, at),
    LB_FIELD(circuit_change, change),
    LB_FIELD(circuit_change, circuit, .type = &logged_circuit_type));
// clang-format on

/* `open` maps the ports of each circuit that is not gone to its index. Two nodes may have
 * several circuits, but each has its own ports. */
static void apply_change(const lb_topology *topology, const circuit_change *change, json_t *open,
                         lb_circuit_lives *lives)
{
    lb_circuit_life fresh = {
        .wanted = change->at, .began = change->at, .up = LB_NEVER, .gone = LB_NEVER};
    const lb_strv *hosts = &change->circuit.hosts;
    if (hosts->count != 2 || change->circuit.port_count != 2 ||
        !lb_topology_circuit_end(topology, hosts->items[0], &fresh.hosts.a, &(lb_error){0}) ||
        !lb_topology_circuit_end(topology, hosts->items[1], &fresh.hosts.b, &(lb_error){0}))
        return;
    char *key = lb_format("%u.%u %u.%u", fresh.hosts.a, change->circuit.ports[0], fresh.hosts.b,
                          change->circuit.ports[1]);
    if (!lives->items || !json_object_get(open, key)) {
        json_object_set_new(open, key, json_integer((json_int_t)lives->count));
        lives->items = lb_grown(lives->items, lives->count, sizeof *lives->items);
        lives->items[lives->count++] = fresh;
    }
    lb_circuit_life *life = &lives->items[json_integer_value(json_object_get(open, key))];
    if (change->change == LB_CIRCUIT_CHANGE_BEGUN && life->up == LB_NEVER)
        life->began = change->at;
    if (change->change == LB_CIRCUIT_CHANGE_UP)
        life->up = MIN(life->up, change->at);
    if (change->change == LB_CIRCUIT_CHANGE_GONE) {
        life->gone = change->at;
        json_object_del(open, key);
    }
    free(key);
}

/* A line that does not decode is skipped, for the controller may be writing it at this moment. */
lb_circuit_lives lb_network_history_circuits(const lb_cluster *cluster)
{
    lb_circuit_lives lives = {0};
    FILE *file =
        fopen(lb_state_path(cluster->name, LB_STATE_CIRCUITS LB_HISTORY_SUFFIX).text, "re");
    if (!file)
        return lives;
    json_t *open = json_object();
    char *text = NULL;
    for (size_t room = 0; getline(&text, &room, file) > 0;) {
        json_t *line = json_loads(text, 0, NULL);
        circuit_change change = {0};
        if (lb_record_decode(&circuit_change_type, line, &change, &(lb_error){0}))
            apply_change(cluster->topology, &change, open, &lives);
        lb_record_clear(&circuit_change_type, &change);
        json_decref(line);
    }
    free(text);
    fclose(file);
    json_decref(open);
    return lives;
}

static bool was_up_since(const lb_circuit_life *life, lb_time since)
{
    return life->up != LB_NEVER && life->gone >= since;
}

void lb_network_history_add_circuits(const lb_cluster *cluster, lb_time since,
                                     lb_run_report *report)
{
    lb_circuit_lives lives = lb_network_history_circuits(cluster);
    size_t first = lives.count;
    for (size_t kept = 0; first > 0 && kept < MAX_SPANS;)
        kept += was_up_since(&lives.items[--first], since);
    report->circuit_spans = lb_calloc(lives.count - first, sizeof *report->circuit_spans);
    for (size_t i = first; i < lives.count; i++) {
        const lb_circuit_life *life = &lives.items[i];
        if (!was_up_since(life, since))
            continue;
        lb_circuit_span *span = &report->circuit_spans[report->circuit_span_count++];
        span->from = seconds_between(since, MAX(life->up, since));
        span->to = life->gone == LB_NEVER ? NAN : seconds_between(since, life->gone);
        lb_strv_add(&span->hosts, "%s", cluster->topology->nodes[life->hosts.a].name);
        lb_strv_add(&span->hosts, "%s", cluster->topology->nodes[life->hosts.b].name);
    }
    free(lives.items);
}
