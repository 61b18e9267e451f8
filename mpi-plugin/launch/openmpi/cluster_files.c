/* The host file, the parameter file and the links that Open MPI finds in a state folder. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/memory.h"
#include "mpi-plugin/launch/openmpi/openmpi.h"

#define HOST_FILE "hostfile"
#define SYSTEM_FILE_COPY "system.conf"
#define PLUGINS "plugins"

/* These go in a file, the weakest source, so that --mca and OMPI_MCA_* win. */
static const struct {
    const char *name, *value;
} parameters[] = {
    /* mpirun starts each host's daemon itself, and they talk to it alone. With `direct`
     * routing they would talk to each other in MPI_Comm_spawn. */
    {"plm", "rsh"},
    {"plm_rsh_no_tree_spawn", "1"},
    {"plm_rsh_pass_environ_mca_params", "0"}, /* the agent passes on the whole environment */
    {"routed", "radix"},
    {"routed_radix", "1024"},
    {"oob_tcp_if_include", "10.1.0.0/16"},
    /* All hosts share the machine's cores. */
    {"hwloc_base_binding_policy", "none"},
    {"mpi_yield_when_idle", "1"},
    /* Nothing may carry payload around the emulated links. */
    {"pml", "ob1"},
    {"btl", "self,vader,lambda"},
    {"btl_tcp_if_include", "10.0.0.0/16"},
    {"btl_lambda_if_include", "10.0.0.0/16"},
    {"osc", "^ucx"},
    /* Slow to load, and of no use here. */
    {"mtl", "^ofi,psm,psm2"},
    {"ras", "^slurm,gridengine"},
    {"schizo", "^flux,jsm,slurm,singularity"},
    {"shmem", "^posix,sysv"},
    {"regx", "^naive,reverse"},
    {"odls", "^pspawn"},
};

static bool write_lines(const char *cluster, const char *file, lb_strv *lines, lb_error *error)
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
 * mapper `seq`, which ras/allocation.c chooses unless the user places the ranks. */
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
    return write_lines(cluster, HOST_FILE, &lines, error);
}

static void name_plugins(const char *cluster, lb_strv *lines)
{
    lb_strv_add(lines, "mca_base_component_path = %s:" LB_OPENMPI_COMPONENTS "\n",
                lb_state_path(cluster, PLUGINS).text);
    lb_strv_add(lines, "ras_lambda_log = %s\n", lb_state_path(cluster, LB_STATE_LAUNCH_LOG).text);
}

/* An mpirun that has lost its environment still reads the system's parameter file. In the cluster's
 * mount namespace that also names our plugins, so that they can refuse its job. */
static bool extend_system_file(const char *cluster, lb_error *error)
{
    if (access(LB_OPENMPI_SYSTEM_FILE, F_OK) < 0)
        return true;
    char *text = lb_file_text(LB_OPENMPI_SYSTEM_FILE, error);
    if (!text)
        return false;
    lb_strv lines = {0};
    lb_strv_add(&lines, "%s\n", text);
    free(text);
    name_plugins(cluster, &lines);
    lb_path copy = lb_state_path(cluster, SYSTEM_FILE_COPY);
    return write_lines(cluster, SYSTEM_FILE_COPY, &lines, error) &&
           (mount(copy.text, LB_OPENMPI_SYSTEM_FILE, NULL, MS_BIND, NULL) == 0 ||
            lb_fail(error, "cannot mount %s on " LB_OPENMPI_SYSTEM_FILE ": %s", copy.text,
                    strerror(errno)));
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
    lb_strv_add(&lines, "orte_default_hostfile = %s/" HOST_FILE "\n", folder.text);
    lb_strv_add(&lines, "plm_rsh_agent = %s/" LB_AGENT_NAME "\n", folder.text);
    /* Session folders are named after hosts and process ids, which clusters have in common. */
    lb_strv_add(&lines, "orte_tmpdir_base = %s/" LB_STATE_SESSIONS "\n", folder.text);
    name_plugins(cluster, &lines);
    lb_strv_add(&lines, "ras_lambda_topology = %s/" LB_STATE_TOPOLOGY "\n", folder.text);
    lb_strv_add(&lines, "ras_lambda_host_file = %s/" HOST_FILE "\n", folder.text);
    lb_strv_add(&lines, "orte_set_default_slots = %u\n", topology->slots);
    for (size_t i = 0; i < LB_COUNT(parameters); i++)
        lb_strv_add(&lines, "%s = %s\n", parameters[i].name, parameters[i].value);
    if (!can_read_across_processes())
        lb_strv_add(&lines, "btl_vader_single_copy_mechanism = none\n");
    if (lb_topology_has_links(topology, LB_LINK_DIRECT))
        lb_strv_add(&lines, "btl_lambda_direct_include = 10.%d.0.0/16\n",
                    topology->is_tree ? 2 : 0);
    if (topology->optical.node != LB_NO_NODE &&
        lb_method_collectives(topology, plan->method) == LB_COLLECTIVES_LEASED)
        lb_strv_add(&lines, "coll_lambda_circuits = auto\n");
    if (moves_ranks(topology, plan) && topology->slots > 1)
        lb_strv_add(&lines, "ras_lambda_in_sequence = 1\n");
    return write_lines(cluster, LB_OPENMPI_PARAMETER_FILE, &lines, error);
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
           extend_system_file(cluster, error);
}
