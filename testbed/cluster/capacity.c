#include "testbed/cluster/capacity.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/units.h"
#include "mpi-plugin/launch/launcher.h"

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define UNSHARED_ADDRESS (3 * KIB) /* for each pair, where hosts cannot share one table */
#define NO_LIMIT UINT64_MAX
#define CONNECTIONS_A_HOST 4 /* of a rank: a direct one and one for relaying, from either side */

static uint32_t own_hosts(const lb_topology *topology, const lb_machines *machines)
{
    return machines->count ? (uint32_t)machines->items[machines->own].hosts.count
                           : topology->host_count;
}

/* These include the kernel's memory. docs/large-clusters.md says what they are made of. */
lb_needs lb_cluster_needs(const lb_topology *topology, const lb_machines *machines, bool with_job)
{
    uint64_t all = topology->host_count;
    uint64_t hosts = own_hosts(topology, machines);
    uint64_t ranks = with_job ? hosts : 0;
    uint64_t switches = lb_is_worker(machines) ? 0 : topology->node_count - all;
    uint64_t links = topology->link_count;
    uint64_t routes = topology->is_tree ? 0 : all * switches; /* each a flow */
    for (uint32_t host = 0; host < all && !lb_is_worker(machines); host++)
        routes += topology->nodes[host].routed_ports > 1 ? all / 4 : 0; /* smaller than flows */
    const lb_mpi_launcher *launcher = lb_launcher_in_use();
    uint64_t a_peer = launcher->memory_a_peer + (machines->count ? UNSHARED_ADDRESS : 0);
    uint64_t of_job = ranks * (launcher->memory_a_rank + all * a_peer);
    uint64_t of_init = 5 * (hosts + switches) + all - hosts;
    uint64_t of_timekeeper = 2 * links + 2 * switches + 5 * ranks;
    return (lb_needs){{
        [LB_MEMORY] = 64 * MIB + hosts * 2 * MIB + of_job + switches * 16 * MIB + routes * KIB,
        [LB_DESCRIPTORS] = 64 + MAX(of_init, of_timekeeper),
        [LB_THREADS] = 32 + hosts + 11 * ranks + 7 * switches,
        [LB_NAMESPACES] = 1 + hosts + switches,
        [LB_TERMINALS] = hosts + switches,
    }};
}

bool lb_job_takes_all_hosts(const lb_topology *topology, char *const *command)
{
    const lb_mpi_launcher *launcher = lb_launcher_in_use();
    const char *const *name = launcher->commands;
    while (*name && strcmp(*name, command[0]) != 0)
        name++;
    if (!*name || launcher->placing_option(++command))
        return false;
    for (size_t size = 0; (size = launcher->option_size(command)) > 0; command += size)
        if (size == 2 && fnmatch("-?(-)n?(p)", command[0], FNM_EXTMATCH) == 0)
            return strtoull(command[1], NULL, 10) / topology->slots >= topology->host_count;
    return true;
}

void lb_allow_connections(const lb_topology *topology)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) < 0)
        return;
    rlim_t wanted = (rlim_t)CONNECTIONS_A_HOST * topology->host_count;
    files.rlim_cur = MIN(MAX(files.rlim_cur, wanted), files.rlim_max);
    setrlimit(RLIMIT_NOFILE, &files);
}

/* The lowest of the limits on one resource. */
typedef struct {
    uint64_t left;
    char source[64];
} room;

static void lower(room *found, uint64_t limit, uint64_t used, const char *source)
{
    uint64_t left = limit - MIN(used, limit);
    if (limit == NO_LIMIT || left >= found->left)
        return;
    found->left = left;
    snprintf(found->source, sizeof found->source, "%.63s", source);
}

/* The number behind the first `label` in a file. */
static uint64_t number_in(const char *folder, const char *file, const char *label, uint64_t missing)
{
    char *text = lb_file_text(lb_path_of("%s/%s", folder, file).text, &(lb_error){0});
    const char *at = text ? strstr(text, label) : NULL;
    char *end = NULL;
    uint64_t number = at ? strtoull(at + strlen(label), &end, 10) : 0;
    bool found = at && end != at + strlen(label);
    free(text);
    return found ? number : missing;
}

static void lower_by_sysctl(room *found, const char *root, const char *name, uint64_t used)
{
    lb_path file = lb_path_of("proc/sys/%s", name);
    for (char *dot = NULL; (dot = strchr(file.text, '.'));)
        *dot = '/';
    lower(found, number_in(root, file.text, "", NO_LIMIT), used,
          lb_path_of("sysctl %s", name).text);
}

static void lower_by_rlimit(room *found, int resource, const char *source)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0)
        lower(found, resource == RLIMIT_NOFILE ? limit.rlim_max : limit.rlim_cur, 0, source);
}

typedef struct {
    lb_resource resource;
    const char *hierarchy; /* as in /proc/self/cgroup, where that of version 2 has no name */
    const char *limit, *usage;
    const char *caches[3]; /* in memory.stat: the part of the usage that the kernel can take back */
} cgroup_limit;

static const cgroup_limit cgroup_limits[] = {
    {LB_MEMORY,
     "",
     "memory.max",
     "memory.current",
     {"\nactive_file ", "\ninactive_file ", "\nslab_reclaimable "}},
    {LB_MEMORY,
     "memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"\ntotal_active_file ", "\ntotal_inactive_file "}},
    {LB_THREADS, "", "pids.max", "pids.current", {NULL}},
    {LB_THREADS, "pids", "pids.max", "pids.current", {NULL}},
};

/* The limits of our own cgroup hold, and so do those of all above it. */
static void lower_by_cgroups(room *found, const char *root, const cgroup_limit *kind)
{
    char *groups = lb_file_text(lb_path_of("%s/proc/self/cgroup", root).text, &(lb_error){0});
    lb_path label = lb_path_of(":%s:", kind->hierarchy);
    char *own = groups ? strstr(groups, label.text) : NULL;
    own = own ? own + strlen(label.text) : NULL;
    for (char *end = own ? strchrnul(own, '\n') : NULL; end; end = strrchr(own, '/')) {
        *end = '\0';
        lb_path folder = lb_path_of("%s/sys/fs/cgroup/%s%s", root, kind->hierarchy, own);
        uint64_t used = number_in(folder.text, kind->usage, "", 0);
        for (size_t i = 0; i < LB_COUNT(kind->caches) && kind->caches[i]; i++) {
            uint64_t cache = number_in(folder.text, "memory.stat", kind->caches[i], 0);
            used -= MIN(used, cache);
        }
        lower(found, number_in(folder.text, kind->limit, "", NO_LIMIT), used,
              lb_path_of("the cgroup's %s", kind->limit).text);
    }
    free(groups);
}

static void measure(const char *root, room rooms[LB_RESOURCES])
{
    for (lb_resource each = 0; each < LB_RESOURCES; each++)
        rooms[each] = (room){.left = NO_LIMIT};
    uint64_t available = number_in(root, "proc/meminfo", "MemAvailable:", NO_LIMIT);
    if (available != NO_LIMIT)
        lower(&rooms[LB_MEMORY],
              KIB * (available + number_in(root, "proc/meminfo", "SwapFree:", 0)), 0,
              "the machine");
    lower_by_rlimit(&rooms[LB_DESCRIPTORS], RLIMIT_NOFILE, "ulimit -Hn");
    uint64_t threads = number_in(root, "proc/loadavg", "/", 0);
    lower_by_sysctl(&rooms[LB_THREADS], root, "kernel.pid_max", threads);
    lower_by_sysctl(&rooms[LB_THREADS], root, "kernel.threads-max", threads);
    if (getuid() != 0)
        lower_by_rlimit(&rooms[LB_THREADS], RLIMIT_NPROC, "ulimit -u");
    for (const char *const *kind = (const char *const[]){"net", "mnt", "uts", "ipc", NULL}; *kind;
         kind++)
        lower_by_sysctl(&rooms[LB_NAMESPACES], root,
                        lb_path_of("user.max_%s_namespaces", *kind).text, 0);
    lower_by_sysctl(&rooms[LB_TERMINALS], root, "kernel.pty.max",
                    number_in(root, "proc/sys/kernel/pty/nr", "", 0));
    for (size_t i = 0; i < LB_COUNT(cgroup_limits); i++)
        lower_by_cgroups(&rooms[cgroup_limits[i].resource], root, &cgroup_limits[i]);
}

static lb_quantity format_amount(lb_resource resource, uint64_t amount)
{
    lb_quantity count;
    snprintf(count.text, sizeof count.text, "%" PRIu64, amount);
    return resource == LB_MEMORY ? lb_format_bytes(amount) : count;
}

bool lb_capacity_check(const lb_topology *topology, const lb_machines *machines, bool with_job,
                       const char *root, lb_error *error)
{
    static const char *const names[LB_RESOURCES] = {
        [LB_MEMORY] = "of memory",
        [LB_DESCRIPTORS] = "descriptors in one process",
        [LB_THREADS] = "processes and threads",
        [LB_NAMESPACES] = "namespaces of each kind",
        [LB_TERMINALS] = "pseudo-terminals",
    };
    lb_needs needs = lb_cluster_needs(topology, machines, with_job);
    room rooms[LB_RESOURCES];
    measure(root, rooms);
    lb_strv lacks = {0};
    for (lb_resource each = 0; each < LB_RESOURCES; each++)
        if (needs.amounts[each] > rooms[each].left)
            lb_strv_add(&lacks, "  %s %s, and %s leaves %s\n",
                        format_amount(each, needs.amounts[each]).text, names[each],
                        rooms[each].source, format_amount(each, rooms[each].left).text);
    if (lacks.count == 0)
        return true;
    char *lines = lb_strv_join(lacks.items, "");
    lb_fail(error,
            "this machine cannot hold %s with %s of its %u hosts, which needs\n%s"
            "use fewer hosts, end other programs, or have those limits raised",
            topology->name, with_job ? "a rank on each" : "no rank on any",
            own_hosts(topology, machines), lines);
    free(lines);
    lb_strv_clear(&lacks);
    return false;
}
