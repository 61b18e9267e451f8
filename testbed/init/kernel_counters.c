#include "testbed/init/kernel_counters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "testbed/init/devices.h"
#include "testbed/init/init.h"

typedef struct {
    long long bytes, packets, drops;
} traffic;

typedef struct {
    char name[16];
    traffic received, sent;
} interface;

typedef struct {
    interface *all;
    size_t count;
    long long memory_shortages;
} node_counts;

/* The file has a line of names, and then one of values. */
static long long tcp_statistic(const char *name)
{
    lb_error ignored;
    char *text = lb_file_text("/proc/self/net/netstat", &ignored);
    char *values = text;
    char *names = strsep(&values, "\n");
    long long found = 0;
    for (const char *each = NULL; values && (each = strsep(&names, " ")); strsep(&values, " "))
        found = strcmp(each, name) == 0 ? strtoll(values, NULL, 10) : found;
    free(text);
    return found;
}

static bool count_here(void *context)
{
    node_counts *counts = context;
    FILE *file = fopen("/proc/self/net/dev", "re");
    for (char line[512]; file && fgets(line, sizeof line, file);) {
        char *at = strchr(line, ':');
        if (!at)
            continue;
        *at++ = '\0';
        long long fields[12];
        for (size_t i = 0; i < LB_COUNT(fields); i++)
            fields[i] = strtoll(at, &at, 10);
        counts->all = lb_grown(counts->all, counts->count, sizeof *counts->all);
        interface *one = &counts->all[counts->count++];
        *one = (interface){.received = {fields[0], fields[1], fields[3]},
                           .sent = {fields[8], fields[9], fields[11]}};
        snprintf(one->name, sizeof one->name, "%.15s", line + strspn(line, " "));
    }
    counts->memory_shortages = tcp_statistic("TCPMemoryPressures");
    return file && fclose(file) == 0;
}

static bool count(const lb_namespaces *node, node_counts *counts, lb_error *error)
{
    *counts = (node_counts){0};
    return lb_in_network(node->network, count_here, counts) ||
           lb_fail(error, "cannot read the kernel's counters: %s", strerror(errno));
}

static interface find(const node_counts *counts, const char *name)
{
    for (size_t i = 0; i < counts->count; i++)
        if (strcmp(counts->all[i].name, name) == 0)
            return counts->all[i];
    return (interface){0};
}

static json_t *direction_json(const char *from, const char *to, traffic counted)
{
    return json_pack("{ss ss sI sI sI sI}", "from", from, "to", to, "bytes", counted.bytes,
                     "packets", counted.packets, "drops", counted.drops, "emulator_drops",
                     counted.drops);
}

/* On the head node's bridge, each host's port has the host's name. */
json_t *lb_management_links(const lb_topology *topology, const lb_namespaces *head, lb_error *error)
{
    node_counts counts;
    json_t *links = count(head, &counts, error) ? json_array() : NULL;
    for (uint32_t host = 0; links && host < topology->host_count; host++) {
        const char *name = topology->nodes[host].name;
        interface port = find(&counts, name);
        json_array_append_new(
            links, json_pack("{so ss sI s[oo]}", "name", json_sprintf("%s-" LB_HEAD_NAME, name),
                             "kind", "management", "bytes", port.received.bytes + port.sent.bytes,
                             "directions", direction_json(name, LB_HEAD_NAME, port.received),
                             direction_json(LB_HEAD_NAME, name, port.sent)));
    }
    free(counts.all);
    return links;
}

/* The packets from host to host are those that the bridge's ports received, less those that were
 * delivered to the head node itself. */
bool lb_add_kernel_evidence(const lb_topology *topology, const lb_namespaces *head,
                            const lb_namespaces *nodes, lb_evidence *evidence, lb_error *error)
{
    node_counts on_head;
    bool counted = count(head, &on_head, error);
    evidence->management_packets = -find(&on_head, "mgmt0").received.packets;
    for (uint32_t host = 0; host < topology->host_count && counted; host++) {
        node_counts own;
        counted = count(&nodes[host], &own, error);
        evidence->management_packets += find(&on_head, topology->nodes[host].name).received.packets;
        evidence->memory_shortages += own.memory_shortages;
        for (size_t i = 0; i < own.count; i++)
            evidence->emulator_drops += own.all[i].sent.drops;
        free(own.all);
    }
    free(on_head.all);
    return counted;
}
