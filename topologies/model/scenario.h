/* The sections `expect` and `events`, as JSON; docs/check.md has their keys. Private to
 * topologies/. Both give NULL for a bad section, and an empty array for NULL.
 *
 * An expectation has "name" and "line", and those of its keys that were given: hosts by name, rates
 * in bits a second, times in seconds, a range as [least, most or null], and "run" and "output" as
 * arrays.
 *
 * Events are in order of time. Each has "at", "what", and one of "init" and "controller", which is
 * a request for that, or "kill": {"controller" | "switch" | "board": its node's name or null}. */
#pragma once

#include "topologies/model/yaml/document.h"
#include "topologies/model/topology.h"

json_t *lb_expectations_read(const lb_topology *topology, const lb_value *list, lb_error *error);
json_t *lb_events_read(const lb_topology *topology, const lb_value *list, lb_error *error);

/* For those two, and for experiments. Each gives NULL for a bad value. */
json_t *lb_scenario_command(const lb_value *value, lb_error *error);
json_t *lb_scenario_host(const lb_topology *topology, const char *key, const lb_value *value,
                         lb_error *error);
json_t *lb_scenario_hosts(const lb_topology *topology, const char *key, const lb_value *value,
                          lb_error *error);
