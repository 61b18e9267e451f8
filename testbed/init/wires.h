/* Makes the links behave as their wires say, at the start and whenever the user changes one. */
#pragma once

#include "testbed/init/daemons.h"
#include "testbed/init/init.h"

typedef struct lb_wires lb_wires;

/* Sets up every link of the built nodes. Delay lines become daemons. */
lb_wires *lb_wires_start(const lb_cluster_spec *spec, const lb_namespaces *nodes,
                         lb_daemons *daemons, lb_error *error);

/* `settings` maps keys of lb_wire_set to text, and "state" to "up" or "down". Nothing changes if
 * one of them is bad. */
bool lb_wires_change(lb_wires *wires, size_t index, json_t *settings, lb_error *error);

/* {"links": [LINK], "changes": [LINK with "at", an lb_time]}. A LINK has "name", "kind", "up",
 * "delayed_by" ("netem", "line" or null), "description" and what lb_wire_add_json adds. */
json_t *lb_wires_json(const lb_wires *wires);
json_t *lb_wires_link_json(const lb_wires *wires, size_t index);

/* To each node's counters (testbed/init/interfaces.h), adds what its delay lines have counted:
 * to an interface's "queue_drops" those that the wire asks for, and the rest as "line_drops". */
void lb_wires_add_drops(const lb_wires *wires, json_t *nodes);

/* In bytes and real seconds. */
typedef struct {
    long long rate; /* 0 if unlimited */
    long long sent, queued;
    lb_time line_asked, line_late; /* as its delay line counts them */
    bool uneven;                   /* it has jitter or loss, which leave gaps */
    unsigned changes;              /* to its link, so far */
} lb_shaper_reading;

/* Picks from those counters the lower and the upper end of each link. The caller frees them. */
lb_shaper_reading *lb_wires_shapers(const lb_wires *wires, const json_t *nodes);
