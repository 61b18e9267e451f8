#include "controller/optical/state_file.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/record.h"

#define ROUTES_SUFFIX ".routes"

enum {
    FORMAT = 1
};

static const char *const states[] = {
    [LB_CIRCUIT_SETTING_UP] = "setting-up",
    [LB_CIRCUIT_UP] = "up",
    [LB_CIRCUIT_TEARING_DOWN] = "tearing-down",
    NULL,
};

static const char *const origins[] = {
    [LB_ORIGIN_STANDING] = "standing",
    [LB_ORIGIN_USER] = "user",
    [LB_ORIGIN_PLANNED] = "planned",
    [LB_ORIGIN_LEASED] = "leased",
    NULL,
};

static json_t *address_of(const lb_topology *topology, const lb_circuit *circuit, size_t end)
{
    char text[INET_ADDRSTRLEN];
    struct in_addr in = {.s_addr = htonl(lb_circuit_address(topology, circuit, end))};
    return json_string(in.s_addr ? inet_ntop(AF_INET, &in, text, sizeof text) : "");
}

json_t *lb_state_circuit(const lb_topology *topology, const lb_circuit *circuit)
{
    return json_pack("{s[ss] s[ii] s[oo] ss ss}", "hosts", topology->nodes[circuit->hosts[0]].name,
                     topology->nodes[circuit->hosts[1]].name, "ports", (int)circuit->ports[0],
                     (int)circuit->ports[1], "addresses", address_of(topology, circuit, 0),
                     address_of(topology, circuit, 1), "state", states[circuit->state], "origin",
                     origins[circuit->origin]);
}

json_t *lb_state_circuits(const lb_circuit_table *table)
{
    json_t *circuits = json_array();
    for (size_t i = 0; i < table->count; i++) {
        json_array_append_new(circuits, lb_state_circuit(table->topology, &table->circuits[i]));
        if (lb_circuit_is_cut(table, &table->circuits[i]))
            json_object_set_new(json_array_get(circuits, i), "cut", json_true());
    }
    return circuits;
}

bool lb_state_save(const char *path, const lb_circuit_table *table, lb_error *error)
{
    return lb_file_replace_json(
        path, json_pack("{si so}", "format", FORMAT, "circuits", lb_state_circuits(table)),
        "the circuits", error);
}

void lb_state_append_history(const char *path, const lb_topology *topology,
                             const lb_circuit *circuit, lb_circuit_change change, lb_time now)
{
    char *history = lb_format("%s" LB_HISTORY_SUFFIX, path);
    FILE *file = fopen(history, "ae");
    free(history);
    if (!file)
        return;
    json_t *line = json_pack("{sI si so}", "at", (json_int_t)now, "change", (int)change, "circuit",
                             lb_state_circuit(topology, circuit));
    json_dumpf(line, file, JSON_COMPACT);
    putc('\n', file);
    fclose(file);
    json_decref(line);
}

bool lb_state_save_routes(const char *path, const lb_topology *topology,
                          const lb_host_routes *routes, lb_error *error)
{
    char *file = lb_format("%s" ROUTES_SUFFIX, path);
    bool saved =
        lb_file_replace_json(file, lb_host_routes_json(topology, routes), "the routes", error);
    free(file);
    return saved;
}

bool lb_state_load_routes(const char *path, const lb_topology *topology, lb_host_routes *routes,
                          lb_error *error)
{
    char *file = lb_format("%s" ROUTES_SUFFIX, path);
    json_t *list = access(file, F_OK) == 0 ? json_load_file(file, 0, NULL) : json_array();
    bool loaded = lb_host_routes_parse(topology, list, routes, error) ||
                  lb_bad_input(error, "%s: %s; remove the file to start without its routes", file,
                               error->text);
    json_decref(list);
    free(file);
    return loaded;
}

typedef struct {
    char **hosts;
    uint32_t *ports;
    size_t host_count, port_count;
    lb_circuit_state state;
    lb_circuit_origin origin;
} saved_circuit;

static const lb_record_type saved_type =
    LB_RECORD_TYPE(saved_circuit, LB_LIST_FIELD(saved_circuit, hosts, host_count),
                   LB_LIST_FIELD(saved_circuit, ports, port_count),
                   LB_FIELD(saved_circuit, state, .names = states),
                   LB_FIELD(saved_circuit, origin, .names = origins));

static bool circuit_of(const lb_topology *topology, const saved_circuit *saved, lb_circuit *circuit,
                       lb_error *error)
{
    if (saved->host_count != 2 || saved->port_count != 2)
        return lb_fail(error, "it does not have two hosts and two ports");
    *circuit = (lb_circuit){.ports = {saved->ports[0], saved->ports[1]},
                            .state = saved->state,
                            .origin = saved->origin};
    return lb_topology_circuit_end(topology, saved->hosts[0], &circuit->hosts[0], error) &&
           lb_topology_circuit_end(topology, saved->hosts[1], &circuit->hosts[1], error);
}

static bool restore_circuit(const json_t *entry, lb_circuit_table *table, lb_time now,
                            lb_error *error)
{
    saved_circuit saved = {0};
    lb_circuit circuit;
    bool restored = lb_record_decode(&saved_type, entry, &saved, error) &&
                    circuit_of(table->topology, &saved, &circuit, error) &&
                    lb_circuits_restore(table, &circuit, now, error);
    lb_record_clear(&saved_type, &saved);
    return restored;
}

static bool restore(const json_t *state, lb_circuit_table *table, lb_time now, lb_error *error)
{
    const json_t *circuits = json_object_get(state, "circuits");
    if (json_integer_value(json_object_get(state, "format")) != FORMAT || !json_is_array(circuits))
        return lb_fail(error, "it is not a state file of format %d", FORMAT);
    for (size_t i = 0; i < json_array_size(circuits); i++)
        if (!restore_circuit(json_array_get(circuits, i), table, now, error))
            return lb_fail(error, "circuit %zu: %s", i + 1, error->text);
    return true;
}

bool lb_state_load(const char *path, lb_circuit_table *table, lb_time now, bool *found,
                   lb_error *error)
{
    FILE *file = fopen(path, "re");
    *found = file != NULL;
    if (!file)
        return errno == ENOENT || lb_fail(error, "cannot read %s: %s", path, strerror(errno));
    json_t *state = json_loadf(file, 0, NULL);
    fclose(file);
    bool restored = restore(state, table, now, error);
    json_decref(state);
    return restored || lb_bad_input(error, "%s: %s; remove the file to start without its circuits",
                                    path, error->text);
}
