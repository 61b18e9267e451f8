/* Planning for HFAST, from Kamil, Shalf, Oliker and Skinner. A plan puts groups of hosts on blocks,
 * and gives the blocks' other ports to circuits between them. Larger groups keep more bytes inside
 * a block, but leave fewer ports for the rest, so `balanced` tries several sizes. Hosts' ports that
 * are left over join partners directly. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "controller/planner/attach/planning.h"
#include "controller/planner/attach/wiring.h"

#define STAYING 1.25 /* multiplies the pull of the block on which a host is already */

typedef struct {
    const lb_plan_resources *resources;
    const lb_demand *demand;
    uint32_t hosts, first_block, blocks, block_ports;
    lb_edges partners;
    double *between, *total; /* bytes, by two hosts and by one */
    bool *takes_part;
    uint32_t parts;    /* the number of hosts that do */
    uint32_t *present; /* by host: its block, or LB_NO_NODE */
} block_planner;

static uint32_t block_of(const lb_splits *splits, const lb_topology *topology, uint32_t host)
{
    for (size_t i = 0; splits && i < splits->circuit_count; i++) {
        lb_host_pair each = splits->circuits[i];
        if (MIN(each.a, each.b) == host && MAX(each.a, each.b) >= topology->host_count)
            return MAX(each.a, each.b);
    }
    return LB_NO_NODE;
}

/* The ports that a block keeps for other blocks at least: enough for a chain of all of them. */
static uint32_t chain_ports(const lb_topology *topology)
{
    return MIN(MIN(topology->optical.blocks - 1, 2),
               topology->nodes[topology->optical.node + 1].optical_ports - 1);
}

/* A live planner has seen only the beginning of a job. So the job's other hosts get a place too, if
 * there is room for all. */
static void include_silent_hosts(block_planner *self)
{
    const lb_demand *demand = self->demand;
    bool *in_job = lb_calloc(self->hosts, sizeof *in_job);
    const bool *last = NULL;
    for (size_t i = 0; i < demand->count && !demand->traffic; i++) {
        const bool *job = demand->transfers[i].relays;
        for (uint32_t host = 0; host < self->hosts && job && job != last; host++)
            in_job[host] |= job[host] && lb_ports_of(self->resources, host) > 0;
        last = job;
    }
    uint32_t count = 0;
    for (uint32_t host = 0; host < self->hosts; host++)
        count += in_job[host] |= self->takes_part[host];
    if (self->parts > 0 && count + self->blocks <= self->resources->budget &&
        count <= self->blocks * (self->block_ports - chain_ports(self->resources->topology))) {
        memcpy(self->takes_part, in_job, self->hosts * sizeof *in_job);
        self->parts = count;
    }
    free(in_job);
}

static block_planner planner_of(const lb_plan_resources *resources, const lb_demand *demand)
{
    const lb_topology *topology = resources->topology;
    size_t hosts = topology->host_count;
    block_planner self = {.resources = resources,
                          .demand = demand,
                          .hosts = topology->host_count,
                          .first_block = topology->optical.node + 1,
                          .blocks = topology->optical.blocks,
                          .block_ports = topology->nodes[topology->optical.node + 1].optical_ports,
                          .partners = lb_edges_of(resources, demand, NULL),
                          .between = lb_calloc(hosts * hosts, sizeof(double)),
                          .total = lb_calloc(hosts, sizeof(double)),
                          .takes_part = lb_calloc(hosts, sizeof(bool)),
                          .present = lb_calloc(hosts, sizeof(uint32_t))};
    for (size_t i = 0; i < self.partners.count; i++) {
        lb_matching_edge each = self.partners.all[i];
        self.between[each.hosts.a * hosts + each.hosts.b] = each.weight;
        self.between[each.hosts.b * hosts + each.hosts.a] = each.weight;
        self.total[each.hosts.a] += each.weight;
        self.total[each.hosts.b] += each.weight;
    }
    for (uint32_t host = 0; host < hosts; host++) {
        self.takes_part[host] = self.total[host] > 0 && lb_ports_of(resources, host) > 0;
        self.parts += self.takes_part[host];
        self.present[host] = block_of(resources->present, topology, host);
    }
    include_silent_hosts(&self);
    return self;
}

static void clear_planner(block_planner *self)
{
    free(self->partners.all);
    free(self->between);
    free(self->total);
    free(self->takes_part);
    free(self->present);
}

/* The free host that has the most bytes with a block's hosts so far. If none has any, it is one
 * that is on that block now, and then the busiest. Without `pull`, it is the lowest. */
static uint32_t next_host(const block_planner *self, const uint32_t *homes, const double *pull,
                          uint32_t block)
{
    uint32_t best = LB_NO_NODE;
    double most[3] = {-1, 0, 0};
    for (uint32_t host = 0; host < self->hosts; host++) {
        if (!self->takes_part[host] || homes[host] != LB_NO_NODE)
            continue;
        if (!pull)
            return host;
        bool stays = self->present[host] == block;
        double merit[3] = {pull[host] * (stays ? STAYING : 1), stays, self->total[host]};
        size_t key = merit[0] != most[0] ? 0 : merit[1] != most[1] ? 1 : 2;
        if (merit[key] > most[key]) {
            best = host;
            memcpy(most, merit, sizeof most);
        }
    }
    return best;
}

/* A block keeps the same number of ports for other blocks, however many it has lost. If it keeps
 * any, each further block needs a place in the budget for a circuit to the others. */
static void fill_blocks(const block_planner *self, lb_wiring *wiring, uint32_t size, bool by_bytes,
                        uint32_t *homes)
{
    double *pull = lb_calloc(self->hosts, sizeof *pull);
    for (uint32_t block = self->first_block; block < self->first_block + self->blocks; block++) {
        uint32_t links = size < self->block_ports ? block - self->first_block : 0;
        memset(pull, 0, self->hosts * sizeof *pull);
        while (wiring->free_ports[block] > self->block_ports - size &&
               wiring->chosen.circuit_count + links < self->resources->budget) {
            uint32_t host = next_host(self, homes, by_bytes ? pull : NULL, block);
            if (host == LB_NO_NODE || !lb_wiring_add(wiring, (lb_host_pair){host, block}))
                break;
            homes[host] = block;
            for (uint32_t other = 0; other < self->hosts; other++)
                pull[other] += self->between[(size_t)host * self->hosts + other];
        }
    }
    free(pull);
}

/* `parts` labels the blocks that reach each other. */
static bool join_parts(const block_planner *self, lb_wiring *wiring, uint32_t *parts,
                       lb_host_pair blocks)
{
    uint32_t kept = parts[blocks.a - self->first_block];
    uint32_t gone = parts[blocks.b - self->first_block];
    if (kept == gone || !lb_wiring_add(wiring, blocks))
        return false;
    for (uint32_t block = 0; block < self->blocks; block++)
        parts[block] = parts[block] == gone ? kept : parts[block];
    return true;
}

/* Gives all blocks that communicate a path, by Kruskal's rule. Where two have no ports for each
 * other, any two blocks of their parts serve. */
static void span(const block_planner *self, lb_wiring *wiring, const lb_edges *edges)
{
    uint32_t first = self->first_block;
    uint32_t parts[LB_MAX_BLOCKS] = {0};
    for (uint32_t block = 0; block < self->blocks; block++)
        parts[block] = block;
    for (size_t i = 0; i < edges->count; i++)
        join_parts(self, wiring, parts, edges->all[i].hosts);
    for (size_t i = 0; i < edges->count; i++) {
        const uint32_t *near = &parts[edges->all[i].hosts.a - first];
        const uint32_t *far = &parts[edges->all[i].hosts.b - first];
        for (uint32_t a = 0; a < self->blocks && *near != *far; a++)
            for (uint32_t b = 0; b < self->blocks && parts[a] == *near; b++)
                if (parts[b] == *far)
                    join_parts(self, wiring, parts, (lb_host_pair){first + a, first + b});
    }
}

typedef struct {
    uint32_t size;    /* the most hosts on a block; 0 for no blocks at all */
    bool by_partners; /* Otherwise the hosts fill the blocks in order. */
    bool by_bytes;    /* Otherwise the blocks' other ports are given round-robin. */
} block_rule;

static lb_splits wire(const block_planner *self, block_rule rule)
{
    lb_wiring wiring = lb_wiring_begin(self->resources);
    uint32_t *homes = lb_calloc(self->hosts, sizeof *homes);
    memset(homes, 0xff, self->hosts * sizeof *homes);
    fill_blocks(self, &wiring, rule.size, rule.by_partners, homes);
    lb_edges edges = lb_edges_of(self->resources, self->demand, homes);
    span(self, &wiring, &edges);
    if (rule.by_bytes && rule.by_partners)
        lb_wiring_match(&wiring, &edges);
    lb_wiring_share_out(&wiring, &edges, rule.by_bytes, rule.size);
    if (rule.by_bytes)
        lb_wiring_match(&wiring, &self->partners);
    lb_wiring_share_out(&wiring, &self->partners, rule.by_bytes, 1);
    free(edges.all);
    free(homes);
    return lb_wiring_end(&wiring);
}

/* That of even groups on all blocks. */
static uint32_t even_size(const lb_topology *topology, uint32_t hosts)
{
    uint32_t ports = topology->nodes[topology->optical.node + 1].optical_ports;
    return MIN(howmany(hosts, topology->optical.blocks), ports - chain_ports(topology));
}

static lb_splits round_robin(const lb_plan_resources *resources, const lb_demand *demand)
{
    block_planner self = planner_of(resources, demand);
    uint32_t size = self.parts <= self.block_ports ? self.block_ports
                                                   : even_size(resources->topology, self.parts);
    lb_splits splits = wire(&self, (block_rule){.size = size});
    clear_planner(&self);
    return splits;
}

/* Of equally quick plans, the one with the largest groups stays, as it has the fewest hops. Direct
 * circuits alone come last, since they serve no traffic but that which is known. */
static void propose(lb_best_plan *best)
{
    block_planner self = planner_of(best->resources, best->demand);
    uint32_t ports = self.block_ports;
    uint32_t even = even_size(best->resources->topology, self.parts);
    for (uint32_t size = ports; size >= MAX(even, 1); size--) {
        if (size + 2 < ports && size > even + 1 && size != (even + ports) / 2)
            continue;
        lb_keep_quicker(best, wire(&self, (block_rule){size, true, true}));
        lb_keep_quicker(best, wire(&self, (block_rule){size, false, true}));
    }
    lb_keep_quicker(best, wire(&self, (block_rule){.by_bytes = true}));
    clear_planner(&self);
}

/* The partner's block if that has room for one more host, and otherwise the emptiest. */
static uint32_t choose_block(const lb_plan_resources *resources, const lb_splits *splits,
                             uint32_t partners_block, bool partner_is_new)
{
    const lb_topology *topology = resources->topology;
    uint32_t first = topology->optical.node + 1;
    uint32_t room =
        MAX(even_size(topology, topology->host_count), topology->nodes[first].optical_ports / 2);
    uint32_t taken[LB_MAX_BLOCKS] = {0};
    for (uint32_t block = 0; block < topology->optical.blocks; block++)
        taken[block] = topology->nodes[first].optical_ports -
                       lb_ports_of(resources, first + block) +
                       (partner_is_new && first + block == partners_block);
    for (size_t i = 0; i < splits->circuit_count; i++) {
        lb_host_pair each = splits->circuits[i];
        if (MIN(each.a, each.b) < topology->host_count && MAX(each.a, each.b) >= first)
            taken[MAX(each.a, each.b) - first]++;
    }
    uint32_t emptiest = 0;
    for (uint32_t block = 1; block < topology->optical.blocks; block++)
        emptiest = taken[block] < taken[emptiest] ? block : emptiest;
    return partners_block != LB_NO_NODE &&
                   (taken[partners_block - first] < room || taken[emptiest] >= room)
               ? partners_block
               : first + emptiest;
}

static size_t wanted_by(const lb_plan_resources *resources, const lb_splits *splits,
                        lb_host_pair hosts, lb_host_pair wanted[LB_MAX_WANTED])
{
    lb_host_pair blocks = {block_of(splits, resources->topology, hosts.a),
                           block_of(splits, resources->topology, hosts.b)};
    bool is_new = blocks.a == LB_NO_NODE;
    if (is_new)
        blocks.a = choose_block(resources, splits, blocks.b, false);
    if (blocks.b == LB_NO_NODE)
        blocks.b = choose_block(resources, splits, blocks.a, is_new);
    wanted[0] = (lb_host_pair){hosts.a, blocks.a};
    wanted[1] = (lb_host_pair){hosts.b, blocks.b};
    wanted[2] = blocks;
    return blocks.a == blocks.b ? 2 : 3;
}

const lb_attachment_planning lb_hfast_planning = {round_robin, propose, wanted_by,
                                                  &lb_hfast_routes};
