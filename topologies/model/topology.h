/* A topology file, checked and expanded into every node, link, port and address of the machine.
 * Every program that loads the same file gets the same numbers for them, and so programs can refer
 * to nodes and links by number. A loaded topology is plain data: any thread may read it.
 *
 * Each kind of network, such as the tree or the optical switch, has a file in networks/. */
#pragma once

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "common/abi/awg_model.h"
#include "common/clock.h"
#include "common/error.h"
#include "topologies/model/link_parameters.h"

#define LB_MAX_HOSTS 4096
#define LB_MAX_PLANNED_HOSTS 16384 /* in a topology that is never started */
#define LB_MAX_OPTICAL_PORTS 8     /* per host */
#define LB_MAX_SWITCH_OPTICAL_PORTS 64
#define LB_MAX_BLOCKS 64
#define LB_MAX_SWITCHED_HOSTS 1024 /* in a plan whose circuits end at switches */
#define LB_MAX_CIRCUITS (LB_MAX_HOSTS * LB_MAX_OPTICAL_PORTS / 2)
#define LB_MAX_TREE_LEVELS 32
#define LB_SWITCHES_PER_HOST 2 /* the limit of switches, as a multiple of that of hosts */
#define LB_MAX_SWITCHES (LB_SWITCHES_PER_HOST * LB_MAX_HOSTS)
#define LB_MAX_NODES (LB_MAX_HOSTS + LB_MAX_SWITCHES + LB_MAX_BLOCKS + 2)
#define LB_MAX_HOPS 250 /* links on a route; IP's time to live allows only 255 */
#define LB_MAX_TORUS_SIDES 8
#define LB_MAX_ECMP_PORTS 1023 /* of a switch; a group with more would not fit in a message */
#define LB_MAX_SLOTS 64
#define LB_MAX_DILATION 10000
#define LB_DEFAULT_THRESHOLD 8192
#define LB_SPEED_UNLIMITED 0
#define LB_NO_NODE UINT32_MAX
#define LB_NO_LEAF UINT32_MAX
#define LB_NO_DIRECTED_LINK UINT32_MAX

/* Each network is a /16 in which host n has the address n + 1. All are in host byte order. */
#define LB_NETWORK_PREFIX 16
#define LB_TREE_NETWORK 0x0a000000U       /* 10.0.0.0 */
#define LB_MANAGEMENT_NETWORK 0x0a010000U /* 10.1.0.0 */
#define LB_DIRECT_NETWORK 0x0a020000U     /* 10.2.0.0, for links beside a tree */
#define LB_OPTICAL_NETWORK 0x0a100000U    /* 10.16.0.0 for port 0, 10.17.0.0 for port 1, ... */

typedef enum {
    LB_NODE_HOST,           /* h0, h1, ... */
    LB_NODE_TREE_SWITCH,    /* s0, s1, ...: the leaves first and the root last; or as named */
    LB_NODE_OPTICAL_SWITCH, /* o0 */
    LB_NODE_AWG_ROUTER,     /* a0 */
    LB_NODE_BLOCK,          /* b0, b1, ...: HFAST's packet switches */
} lb_node_kind;

typedef struct {
    char name[16];
    lb_node_kind kind;
    uint32_t parent;     /* in a tree, the switch above it; or LB_NO_NODE */
    uint32_t first_host; /* in a tree, the hosts at or below it */
    uint32_t host_count;
    uint32_t leaf;         /* a host's leaf, or the leaf that a switch is; or LB_NO_LEAF */
    uint64_t datapath_id;  /* a switch's OpenFlow identity; 0 for a host */
    double speed;          /* a host's, against a core of this machine; or LB_SPEED_UNLIMITED */
    uint32_t routed_ports; /* its ends of the file's `links`, or of a shape's */
    uint32_t optical_ports;
    uint32_t first_optical_link; /* the others follow it */
} lb_node;

/* Their order means nothing. Ask lb_link_kind_properties what a kind is like. */
typedef enum {
    LB_LINK_HOST,   /* between a host and a switch */
    LB_LINK_UPLINK, /* between switches */
    LB_LINK_DIRECT, /* between hosts */
    LB_LINK_OPTICAL,
    LB_LINK_AWG,
} lb_link_kind;

typedef struct {
    lb_link_kind kind;
    const char *name;     /* in files, reports and the API, such as "uplink" */
    const char *synonyms; /* what people write in its place, separated by spaces; or NULL */
    bool is_packet;       /* it carries IP on fixed routes, with no circuit and no board */
    /* The set of parameters that the timekeeper applies. Only those can change while a cluster is
     * up. If that is not all, `why_fixed` says what applies the others. */
    unsigned timed;
    const char *why_fixed;
} lb_link_properties;

typedef struct {
    uint32_t node;
    uint32_t port;      /* on a switch, the OpenFlow port, from 1; on a host, the NIC's number */
    char interface[16]; /* on a switch p1, p2, ...; on a host eth0, dir0, opt0, awg0, ... */
    uint32_t address;   /* IPv4, on a host's first NIC of a network; or 0 */
} lb_link_end;

typedef struct {
    char name[40]; /* h0-s0, s0-s4, h0-a0, h0-o0; further links of a pair end in .1, .2, ... */
    lb_link_kind kind;
    lb_link_parameters parameters; /* from the lower end to the upper */
    lb_link_parameters back;       /* the other way; they differ only if the file has `back` */
    lb_link_end lower; /* the host, or the switch nearer to the hosts, or the first named */
    lb_link_end upper; /* a switch, unless the link is direct */
} lb_link;

typedef struct {
    uint32_t a, b;
} lb_host_pair;

typedef struct {
    uint32_t *nodes;
    size_t count;
} lb_node_list;

/* A switch of the packet network that has hosts. A host with several switches belongs to that of
 * its first link, and a host with none is a leaf by itself. */
typedef struct {
    uint32_t node;
    uint32_t host_count;
    uint32_t *hosts; /* in rising order */
} lb_leaf;

typedef enum {
    LB_SHAPE_NONE, /* the file has `tree` or `links` */
    LB_SHAPE_LEAF_SPINE,
    LB_SHAPE_FAT_TREE,
    LB_SHAPE_TORUS,
    LB_SHAPE_DRAGONFLY,
} lb_shape_kind;

/* The file's `shape`. Sizes that its kind does not have are 0. */
typedef struct {
    lb_shape_kind kind;
    uint32_t hosts; /* for each leaf */
    uint32_t leaves, spines;
    uint32_t ports;
    uint32_t sides[LB_MAX_TORUS_SIDES], side_count;
    uint32_t groups, routers;
} lb_shape;

/* See topologies/model/attachment.h. */
typedef enum {
    LB_ATTACH_HOSTS,
    LB_ATTACH_LEAVES,
    LB_ATTACH_HFAST,
    LB_ATTACH_KINDS,
} lb_attach;

typedef struct {
    uint32_t node; /* the optical switch, or LB_NO_NODE, and then all the rest is 0 */
    lb_link_parameters parameters;
    uint32_t circuits; /* at one time */
    uint32_t ports;    /* per host; 0 if circuits attach to leaves */
    lb_attach attach;
    uint32_t wavelengths; /* the most circuits between two leaves; 0 for no limit */
    uint32_t blocks;      /* the nodes that follow the optical switch */
    lb_time setup;
    uint64_t threshold;    /* bytes */
    bool is_threshold_set; /* by the file */
    lb_host_pair *connect; /* the nodes of the standing circuits, which fit all limits */
    size_t connect_count;
    struct lb_circuit_schedule
        *schedule;                 /* in their place, or NULL; see topologies/model/schedule.h */
    size_t first_link, link_count; /* the links follow node by node, and port by port */
} lb_optical;

typedef struct {
    uint32_t node; /* the router, or LB_NO_NODE, and then all the rest is 0 */
    lb_link_parameters parameters;
    lb_awg model;
    size_t first_link; /* the links follow host by host */
} lb_awg_network;

/* Shortest paths over the file's `links`. */
typedef struct {
    size_t first_link, link_count;
    uint32_t network;
    size_t node_count;        /* 0 without such links */
    uint32_t *next;           /* the directed link to take, by destination and then by node */
    struct lb_router *router; /* for topologies/model/routing.h */
} lb_routing;

typedef struct {
    double speed;     /* of the hosts that have none of their own */
    lb_time overhead; /* of each message, at its sender and again at its receiver */
} lb_cpu;

typedef struct {
    char name[64];
    bool is_tree;
    uint32_t slots;
    uint32_t mtu;
    double dilation;   /* the speed limit: real seconds that an emulated one takes at least */
    uint32_t seed;     /* of loss, jitter and hashing */
    bool is_ecmp;      /* Switches spread TCP's connections over all shortest paths. */
    lb_time detection; /* from a link's change until the routes follow, or LB_NEVER */
    lb_cpu cpu;
    uint32_t host_count; /* host n is node n; in a tree, link n joins node n to its parent */
    lb_node *nodes;
    size_t node_count;
    lb_link *links; /* the packet network's, optical ones, direct ones beside a tree, the ring's */
    size_t link_count, packet_link_count; /* all, and those of the packet network */
    lb_leaf *leaves;                      /* in the order of their first hosts */
    uint32_t leaf_count;
    uint32_t *host_links; /* by host: the directed link to its leaf switch, or else its first */
    lb_shape shape;
    lb_routing routing;
    lb_optical optical;
    lb_awg_network awg;
    struct lb_expectations *expectations; /* see topologies/model/expectations.h */
    struct lb_topology_event *events;     /* in order of time; see topologies/model/events.h */
    size_t event_count;
    char *source; /* the file's bytes, from which lb_topology_parse gives the same topology */
    size_t source_size;
} lb_topology;

/* Both return NULL for a bad file, with error->bad_input set and a text that begins with
 * "FILE:LINE:COLUMN: " wherever the fault has a place. */
lb_topology *lb_topology_load(const char *path, lb_error *error);
lb_topology *lb_topology_parse(const char *path, const char *text, size_t size, lb_error *error);

/* Loads a path or, where no such file exists, the shipped topology of that name. */
lb_topology *lb_topology_find(const char *path_or_name, const char *shipped_folder,
                              uint32_t max_hosts, lb_error *error);

/* The names of the shipped topologies, as a new JSON array of strings in natural order. */
json_t *lb_topology_shipped(const char *shipped_folder);

/* Parses with another limit than LB_MAX_HOSTS. */
lb_topology *lb_topology_parse_within(const char *path, const char *text, size_t size,
                                      uint32_t max_hosts, lb_error *error);

void lb_topology_free(lb_topology *topology);

/* Reads a dilation. The caller adds the place. */
bool lb_parse_dilation(const char *text, double *dilation, lb_error *error);

/* Looks up a host by a name such as "h3". The error says which hosts there are. */
bool lb_topology_host(const lb_topology *topology, const char *name, uint32_t *host,
                      lb_error *error);

/* Looks up a host or a switch, or gives LB_NO_NODE. */
uint32_t lb_topology_node_named(const lb_topology *topology, const char *name);

/* The same for a switch of any network, but with an error. */
bool lb_topology_switch(const lb_topology *topology, const char *name, uint32_t *node,
                        lb_error *error);

/* Looks up a link by its name, with the two nodes in either order, or by the name of the host or
 * switch whose uplink it is. */
bool lb_topology_link(const lb_topology *topology, const char *name, size_t *link, lb_error *error);

/* Looks up an end of a link: 0 for the lower, and 1 for the upper. */
bool lb_link_side_named(const lb_topology *topology, const lb_link *link, const char *name,
                        size_t *side, lb_error *error);

/* The number of a host's leaf. */
static inline uint32_t lb_topology_leaf(const lb_topology *topology, uint32_t host)
{
    return topology->nodes[host].leaf;
}

static inline uint32_t lb_topology_leaf_count(const lb_topology *topology)
{
    return topology->leaf_count;
}

/* A leaf's switch, or the host that is a leaf by itself. */
static inline uint32_t lb_topology_leaf_node(const lb_topology *topology, uint32_t leaf)
{
    return topology->leaves[leaf].node;
}

/* A directed link is a link in one direction: 2n leaves link n's lower end, and 2n + 1 leaves its
 * upper end. So d ^ 1 is the reverse of d. This gives the end that a directed link leaves. */
static inline const lb_link_end *lb_directed_link_source(const lb_topology *topology,
                                                         uint32_t directed_link)
{
    return directed_link % 2 ? &topology->links[directed_link / 2].upper
                             : &topology->links[directed_link / 2].lower;
}

static inline const lb_link_parameters *lb_directed_link_parameters(const lb_topology *topology,
                                                                    uint32_t directed_link)
{
    return directed_link % 2 ? &topology->links[directed_link / 2].back
                             : &topology->links[directed_link / 2].parameters;
}

/* Those of a host's own link, in the direction in which the host sends. */
static inline const lb_link_parameters *lb_topology_host_parameters(const lb_topology *topology,
                                                                    uint32_t host)
{
    return lb_directed_link_parameters(topology, topology->host_links[host]);
}

/* The directed link that a node takes towards a host over the file's `links`, or
 * LB_NO_DIRECTED_LINK if they do not lead there. */
uint32_t lb_topology_next_hop(const lb_topology *topology, uint32_t node, uint32_t host);

typedef struct {
    size_t count;
    uint32_t directed_links[LB_MAX_HOPS]; /* directed links, from the source on */
} lb_packet_route;

/* Between two hosts, on the packet network. */
lb_packet_route lb_topology_route(const lb_topology *topology, uint32_t from, uint32_t to);

/* The link of one optical port of a node. Both must exist. */
const lb_link *lb_topology_optical_link(const lb_topology *topology, uint32_t node, uint32_t port);

/* The link from a host's board to the router, which must exist. */
const lb_link *lb_topology_awg_link(const lb_topology *topology, uint32_t host);

/* The delay and the times for a byte on that route, for comparing it with the AWG ring. */
lb_tree_cost lb_topology_tree_cost(const lb_topology *topology, uint32_t from, uint32_t to);

const lb_link_properties *lb_link_kind_properties(lb_link_kind kind);

/* "host", "uplink", "direct", "optical" or "awg". */
const char *lb_link_kind_name(lb_link_kind kind);

/* The part of a link's parameters that the timekeeper applies. */
lb_link_parameters lb_link_timed_parameters(lb_link_kind kind, lb_link_parameters parameters);

/* Whether the parameter that a key such as "rate" names can change while a cluster is up. */
bool lb_link_kind_may_change(lb_link_kind kind, const char *key);

bool lb_topology_has_links(const lb_topology *topology, lb_link_kind kind);

/* For people: indented lines with the settings of each network. */
void lb_topology_print_networks(const lb_topology *topology, FILE *out);

/* The whole model, for the Mininet driver and for scripts.
 *   {"name", "slots", "mtu", "seed", "cpu": {"speed", "overhead_seconds"},
 *    "hosts": [{"name", "speed", "leaf", "address", "management_address"}],
 *    "switches": [{"name", "kind": "tree" | "optical" | "block" | "awg", "datapath_id"}],
 *    "ports": {"electrical", "optical", "to_hosts", "between_switches", "to_optical",
 *              "between_hosts"},
 *    "links": [{"name", "kind", PARAMETERS, "back": {PARAMETERS} if it differs,
 *               "ends": [{"node", "port", "interface", "address"}, ...]}],
 *    "optical": null | {PARAMETERS, "circuits", "ports", "setup_seconds", "threshold", "connect",
 *                       "attach", "wavelengths", "blocks": null | {"count", "ports"}},
 *    "awg": null | {PARAMETERS, "frame", "frames_per_token", "hop_delay_seconds", "fibre_metres",
 *                   "write", "read", "access_seconds", "memory"}}
 * PARAMETERS is what lb_link_parameters_add_json adds. A link's lower end comes first, and only a
 * host's end can have an "address". A host without a switch has a null "leaf". An unlimited "speed"
 * is null.
 */
json_t *lb_topology_json(const lb_topology *topology);

/* For the driver, the hosts' routes over the file's `links`:
 *   {HOST: {"address", "interfaces": {INTERFACE: [the addresses that it leads to]}}}
 * A host's only link to the packet network leads everywhere, and is not listed. */
json_t *lb_topology_routes_json(const lb_topology *topology);
