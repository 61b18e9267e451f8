/* The host file, the parameter file and the links that Open MPI finds in a state folder. */
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/memory.h"
#include "mpi-plugin/launch/openmpi/openmpi.h"
#include "mpi-plugin/launch/openmpi/runtime.h"

#define PLUGINS "plugins"

/* These go in a file, the weakest source, so that --mca and OMPI_MCA_* win. */
static const lb_openmpi_setting parameters[] = {
    /* All hosts share the machine's cores. */
    {"mpi_yield_when_idle", "1"},
    /* Nothing may carry payload around the emulated links. */
    {"pml", "ob1"},
    {"btl_tcp_if_include", "10.0.0.0/16"},
    {"btl_lambda_if_include", "10.0.0.0/16"},
    {"osc", "^ucx"},
    /* Slow to load, and of no use here. */
    {"mtl", "^ofi,psm,psm2"},
    {"shmem", "^posix,sysv"},
};

bool lb_openmpi_write_lines(const char *cluster, const char *file, lb_strv *lines, lb_error *error)
{
    char *text = lb_strv_join(lines->items, "");
    bool written = lb_file_write(lb_state_path(cluster, file).text, text, strlen(text), error);
    free(text);
    lb_strv_clear(lines);
    return written;
}

static bool moves_ranks(const lb_topology *topology, const lb_plan *plan)
{
    for (uint32_t rank = 0; rank < plan->ranks; rank++)
        if (plan->hosts[rank] != rank / topology->slots)
            return true;
    return false;
}

/* A line for each rank, and then for each slot that is left. With several slots, that is for the
 * mapper `seq`, which our component chooses unless the user places the ranks. */
static void list_placement(const lb_topology *topology, const lb_plan *plan, lb_strv *lines)
{
    uint32_t *hosts = lb_plan_slots(topology, plan);
    for (uint32_t rank = 0; rank < topology->host_count * topology->slots; rank++)
        lb_strv_add(lines, "%s\n", topology->nodes[hosts[rank]].name);
    free(hosts);
}

static bool write_host_file(const char *cluster, const lb_topology *topology, const lb_plan *placed,
                            lb_error *error)
{
    lb_strv lines = {0};
    if (placed)
        list_placement(topology, placed, &lines);
    for (uint32_t host = 0; host < topology->host_count && !placed; host++)
        lb_strv_add(&lines, "%s slots=%u\n", topology->nodes[host].name, topology->slots);
    return lb_openmpi_write_lines(cluster, LB_OPENMPI_HOST_FILE, &lines, error);
}

void lb_openmpi_name_plugins(const char *cluster, lb_strv *lines)
{
    lb_strv_add(lines, "mca_base_component_path = %s:" LB_OPENMPI_COMPONENTS "\n",
                lb_state_path(cluster, PLUGINS).text);
    lb_strv_add(lines, "ras_lambda_log = %s\n", lb_state_path(cluster, LB_STATE_LAUNCH_LOG).text);
}

/* A container's seccomp filter may forbid the call. Open MPI does not notice, and then complains
 * of each large message within a host. */
static bool can_read_across_processes(void)
{
    char from = 0;
    char to = 0;
    return process_vm_readv(getpid(), &(struct iovec){&to, 1}, 1, &(struct iovec){&from, 1}, 1,
                            0) == 1;
}

static bool write_parameter_file(const char *cluster, const lb_topology *topology,
                                 const lb_plan *plan, lb_error *error)
{
    lb_path folder = lb_state_path(cluster, "");
    lb_strv lines = {0};
    lb_runtime.list_parameters(cluster, topology, &lines);
    lb_openmpi_name_plugins(cluster, &lines);
    lb_strv_add(&lines, "ras_lambda_topology = %s/" LB_STATE_TOPOLOGY "\n", folder.text);
    lb_strv_add(&lines, "ras_lambda_host_file = %s\n",
                lb_state_path(cluster, LB_OPENMPI_HOST_FILE).text);
    for (size_t i = 0; i < LB_COUNT(parameters); i++)
        lb_strv_add(&lines, "%s = %s\n", parameters[i].name, parameters[i].value);
    if (!can_read_across_processes())
        lb_strv_add(&lines, "%s = %s\n", lb_runtime.no_single_copy.name,
                    lb_runtime.no_single_copy.value);
    if (lb_topology_has_links(topology, LB_LINK_DIRECT))
        lb_strv_add(&lines, "btl_lambda_direct_include = 10.%d.0.0/16\n",
                    topology->is_tree ? 2 : 0);
    if (topology->optical.node != LB_NO_NODE &&
        lb_method_collectives(topology, plan->method) == LB_COLLECTIVES_LEASED)
        lb_strv_add(&lines, "coll_lambda_circuits = auto\n");
    if (moves_ranks(topology, plan) && topology->slots > 1)
        lb_strv_add(&lines, "ras_lambda_in_sequence = 1\n");
    return lb_openmpi_write_lines(cluster, LB_OPENMPI_PARAMETER_FILE, &lines, error);
}

bool lb_openmpi_prepare_cluster(const char *cluster, const lb_topology *topology,
                                const lb_plan *plan, lb_error *error)
{
    bool placed = moves_ranks(topology, plan);
    return write_host_file(cluster, topology, placed ? plan : NULL, error) &&
           write_parameter_file(cluster, topology, plan, error) &&
           lb_state_link(cluster, PLUGINS, LB_PRIVATE_DIR "/openmpi", error) &&
           lb_state_link(cluster, LB_OPENMPI_PRELOAD, LB_PRIVATE_DIR "/" LB_OPENMPI_PRELOAD,
                         error) &&
           lb_runtime.offer_component(cluster, error);
}
