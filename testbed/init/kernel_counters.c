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

/* The file begins with a line of names, and one of values. The result is -1 if it lacks the name.
 */
static long long statistic(const char *path, const char *name)
{
    lb_error ignored;
    char *text = lb_file_text(path, &ignored);
    char *values = text;
    char *names = strsep(&values, "\n");
    long long found = -1;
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
    counts->memory_shortages = statistic("/proc/self/net/netstat", "TCPMemoryPressures");
    return file && fclose(file) == 0 && counts->memory_shortages >= 0;
}

static bool count(const lb_namespaces *node, node_counts *counts, lb_error *error)
{
    *counts = (node_counts){0};
    return lb_in_network(node->network, count_here, counts) ||
           lb_fail(error, "cannot read the kernel's counters: %s", strerror(errno));
}

static bool count_forwarded(void *packets)
{
    *(long long *)packets = statistic("/proc/self/net/snmp", "ForwDatagrams");
    return *(long long *)packets >= 0;
}

static json_t *direction_json(const char *from, const char *to, traffic counted)
{
    return json_pack("{ss ss sI sI sI sI}", "from", from, "to", to, "bytes", counted.bytes,
                     "packets", counted.packets, "drops", counted.drops, "emulator_drops",
                     counted.drops);
}

/* On the head node, each host's link has the host's name. */
json_t *lb_management_links(const lb_topology *topology, const lb_namespaces *head, lb_error *error)
{
    node_counts counts;
    json_t *links = count(head, &counts, error) ? json_array() : NULL;
    interface *ports = lb_calloc(topology->host_count, sizeof *ports);
    for (size_t i = 0; i < counts.count; i++) {
        uint32_t host = 0;
        if (lb_topology_host(topology, counts.all[i].name, &host, &(lb_error){0}))
            ports[host] = counts.all[i];
    }
    for (uint32_t host = 0; links && host < topology->host_count; host++) {
        const char *name = topology->nodes[host].name;
        interface port = ports[host];
        json_array_append_new(
            links, json_pack("{so ss sI s[oo]}", "name", json_sprintf("%s-" LB_HEAD_NAME, name),
                             "kind", "management", "bytes", port.received.bytes + port.sent.bytes,
                             "directions", direction_json(name, LB_HEAD_NAME, port.received),
                             direction_json(LB_HEAD_NAME, name, port.sent)));
    }
    free(ports);
    free(counts.all);
    return links;
}

/* The packets from host to host are those that the head node has forwarded. */
bool lb_add_kernel_evidence(const lb_topology *topology, const lb_namespaces *head,
                            const lb_namespaces *nodes, lb_evidence *evidence, lb_error *error)
{
    bool counted = lb_in_network(head->network, count_forwarded, &evidence->management_packets) ||
                   lb_fail(error, "cannot read the kernel's counters: %s", strerror(errno));
    for (uint32_t host = 0; host < topology->host_count && counted; host++) {
        if (nodes[host].network < 0) /* It is on another machine. */
            continue;
        node_counts own;
        counted = count(&nodes[host], &own, error);
        evidence->memory_shortages += own.memory_shortages;
        for (size_t i = 0; i < own.count; i++)
            evidence->emulator_drops += own.all[i].sent.drops;
        free(own.all);
    }
    return counted;
}
