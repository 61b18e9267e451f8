/* The JSON form of circuits. Clients get it in replies, and a restarted controller reads it from
 * the state file to carry on where the last one stopped. */
#pragma once

#include "controller/optical/circuits.h"
#include "controller/planner/host_routes.h"

/* {"hosts", "ports", "addresses", "state", "origin"}, and an array of those. */
json_t *lb_state_circuit(const lb_topology *topology, const lb_circuit *circuit);
json_t *lb_state_circuits(const lb_circuit_table *table);

bool lb_state_save(const char *path, const lb_circuit_table *table, lb_error *error);

/* Reports draw on a history beside the state file. It has a line
 * {"at", "change", "circuit"} for each of these steps in a circuit's life. */
typedef enum {
    LB_CIRCUIT_CHANGE_WANTED, /* From then on traffic may have waited for a live planner's choice.
                               */
    LB_CIRCUIT_CHANGE_BEGUN,
    LB_CIRCUIT_CHANGE_UP,
    LB_CIRCUIT_CHANGE_GONE,
} lb_circuit_change;

#define LB_HISTORY_SUFFIX ".history"
void lb_state_append_history(const char *path, const lb_topology *topology,
                             const lb_circuit *circuit, lb_circuit_change change, lb_time now);

/* Fills an empty table. Where there is no file, it succeeds with *found false. */
bool lb_state_load(const char *path, lb_circuit_table *table, lb_time now, bool *found,
                   lb_error *error);

/* The user's routes are in a file beside the state file. Where there is none, there are no routes.
 */
bool lb_state_save_routes(const char *path, const lb_topology *topology,
                          const lb_host_routes *routes, lb_error *error);
bool lb_state_load_routes(const char *path, const lb_topology *topology, lb_host_routes *routes,
                          lb_error *error);
