/* Circuits as JSON: for clients, and in the state file, from which a restarted controller goes on.
 */
#pragma once

#include "controller/optical/circuits.h"

/* {"hosts", "ports", "addresses", "state", "origin"}, and an array of those. */
json_t *lb_state_circuit(const lb_topology *topology, const lb_circuit *circuit);
json_t *lb_state_circuits(const lb_circuit_table *table);

/* Replaces the file in one step: a controller that is killed leaves the old or the new one.
 * Releases the content, which `what` names for the error. */
bool lb_state_replace(const char *path, json_t *content, const char *what, lb_error *error);
bool lb_state_save(const char *path, const lb_circuit_table *table, lb_error *error);

/* Beside the state file, a line {"at", "up", "circuit"} for each circuit that has come up or gone.
 */
#define LB_HISTORY_SUFFIX ".history"
void lb_state_append_history(const char *path, const lb_topology *topology,
                     const lb_circuit_outcome *outcome, lb_time now);

/* Fills an empty table. Where there is no file, it succeeds with *found false. */
bool lb_state_load(const char *path, lb_circuit_table *table, lb_time now, bool *found,
                   lb_error *error);
