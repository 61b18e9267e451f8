/* Kinds of network. Each kind has its own keys in a topology file, and turns them into nodes and
 * links. Private to topologies/.
 *
 * To add a kind, write a file here that defines an lb_network_kind, and add it to the table in
 * table.c. Its kinds of node and link, and the settings that other programs read, are declared in
 * topologies/model/topology.h. */
#pragma once

#include "topologies/model/topology.h"
#include "topologies/model/yaml/keys.h"

typedef struct {
    const lb_value *root;              /* a map, whose keys are all known and distinct */
    const lb_section *const *sections; /* of the whole format, for lb_section_read_among */
    uint32_t max_hosts;
} lb_topology_file;

typedef struct {
    const char *name;         /* in JSON, its key and the "kind" of its switches */
    lb_node_kind switch_kind; /* LB_NODE_HOST if it brings no kind of switch of its own */

    const lb_key *keys; /* at the top level of a file, with the reader lb_key_skip */
    size_t key_count;
    const lb_section *section; /* the keys below those, so that a misplaced one is known; or NULL */

    const lb_link_properties *link_kinds;
    size_t link_kind_count;

    /* Reads its keys and appends its nodes and links. It is called for every file, also one without
     * those keys, after the general keys and the networks before it in the table. */
    bool (*expand)(lb_topology *topology, const lb_topology_file *file, lb_error *error);

    /* Either may be NULL. Where a topology lacks the network they give null and print nothing. */
    json_t *(*json)(const lb_topology *topology);
    void (*print)(const lb_topology *topology, FILE *out);
} lb_network_kind;

extern const lb_network_kind lb_network_tree, lb_network_shape, lb_network_graph,
    lb_network_optical, lb_network_direct, lb_network_awg;

/* The table, up to a NULL. */
extern const lb_network_kind *const lb_network_kinds[];
