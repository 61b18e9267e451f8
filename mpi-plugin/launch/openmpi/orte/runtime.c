/* ORTE, the runtime of Open MPI 4.1. It reads the same parameter files as the ranks. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/abi/address_table.h"
#include "common/abi/state_folder.h"
#include "common/memory.h"
#include "mpi-plugin/launch/openmpi/openmpi.h"
#include "mpi-plugin/launch/openmpi/runtime.h"

#define SYSTEM_FILE_COPY "system.conf"
#define DEFAULT_REQUESTS 4096
#define MIN_REQUESTS 1024U /* leaves room for more ranks than slots */
#define REQUESTS_OF_RANK 128

static const lb_openmpi_setting parameters[] = {
    /* mpirun starts each host's daemon itself, and they talk to it alone. With `direct`
     * routing they would talk to each other in MPI_Comm_spawn. */
    {"plm", "rsh"},
    {"plm_rsh_no_tree_spawn", "1"},
    {"plm_rsh_pass_environ_mca_params", "0"}, /* the agent passes on the whole environment */
    {"routed", "radix"},
    {"oob_tcp_if_include", "10.1.0.0/16"},
    /* All hosts share the machine's cores. */
    {"hwloc_base_binding_policy", "none"},
    {"btl", "self,vader,lambda"},
    /* It aborts a job that lets MPI reorder a graph, as PMIx 4 tells it no other host's number. */
    {"topo", "^treematch"},
    /* Slow to load, and of no use here. */
    {"ras", "^slurm,gridengine"},
    {"schizo", "^flux,jsm,slurm,singularity"},
    {"regx", "^naive,reverse"},
    {"odls", "^pspawn"},
};

/* Each daemon clears a table for the requests that it may have open, 4,096 or more by default. For
 * each of its ranks, every other daemon asks at most once, and our BTL has a batch of its own. */
static void limit_requests(const lb_topology *topology, lb_strv *lines)
{
    uint64_t requests = (uint64_t)(topology->host_count + REQUESTS_OF_RANK) * topology->slots;
    if (requests < DEFAULT_REQUESTS)
        lb_strv_add(lines, "orte_pmix_server_max_reqs = %u\n",
                    MAX((unsigned)requests, MIN_REQUESTS));
}

static void list_parameters(const char *cluster, const lb_topology *topology, lb_strv *lines)
{
    lb_path folder = lb_state_path(cluster, "");
    lb_strv_add(lines, "orte_default_hostfile = %s\n",
                lb_state_path(cluster, LB_OPENMPI_HOST_FILE).text);
    lb_strv_add(lines, "plm_rsh_agent = %s/" LB_AGENT_NAME "\n", folder.text);
    /* Session folders are named after hosts and process ids, which clusters have in common. */
    lb_strv_add(lines, "orte_tmpdir_base = %s/" LB_STATE_SESSIONS "\n", folder.text);
    lb_strv_add(lines, "orte_set_default_slots = %u\n", topology->slots);
    lb_strv_add(lines, "routed_radix = %d\n", LB_MAX_HOSTS);
    limit_requests(topology, lines);
    for (size_t i = 0; i < LB_COUNT(parameters); i++)
        lb_strv_add(lines, "%s = %s\n", parameters[i].name, parameters[i].value);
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
    lb_openmpi_name_plugins(cluster, &lines);
    lb_path copy = lb_state_path(cluster, SYSTEM_FILE_COPY);
    return lb_openmpi_write_lines(cluster, SYSTEM_FILE_COPY, &lines, error) &&
           (mount(copy.text, LB_OPENMPI_SYSTEM_FILE, NULL, MS_BIND, NULL) == 0 ||
            lb_fail(error, "cannot mount %s on " LB_OPENMPI_SYSTEM_FILE ": %s", copy.text,
                    strerror(errno)));
}

/* PMIx would clear 16 MiB on each host for each job. It adds segments as it needs them, but each
 * value must fit in one. The largest describes the machine's processors. */
static void set_defaults(const char *cluster)
{
    (void)cluster;
    setenv("PMIX_MCA_gds", "^ds12", false);
    setenv("NS_META_SEG_SIZE", "65536", false);
    char *size = lb_format("%ld", (128 + 4 * sysconf(_SC_NPROCESSORS_CONF)) * 1024);
    setenv("NS_DATA_SEG_SIZE", size, false);
    free(size);
}

/* Its parameters have the same prefix as the ranks'. */
static bool is_users_parameter(const char *variable)
{
    (void)variable;
    return false;
}

static void prepare_submitted_job(const char *rank_program)
{
    setenv("OMPI_MCA_orte_fork_agent", rank_program, true);
    setenv("OMPI_MCA_orte_default_hostfile", "none", true);
    setenv("OMPI_MCA_rmaps_base_mapping_policy", "slot", false);
    /* Open MPI sends SIGCONT and waits a second before it kills ranks. That wait is taken away, or
     * they would run in other jobs' time slices. */
    setenv("OMPI_MCA_odls_base_sigkill_timeout", "0", true);
}

const lb_openmpi_runtime lb_runtime = {
    .mpirun_programs = 1,
    .variables_of_a_job =
        (const char *const[]){
            "OMPI_MCA_orte_fork_agent=*/lambdabed-rank",
            (LB_ADDRESS_TABLE_VARIABLE "=*"),
            "ORTE_@(HNP_DVM_URI|SCHIZO_DETECTION)=*",
            "OMPI_MCA_@(ess|ess_base_*|pmix)=*",
            "OMPI_MCA_orte_@(*_uri|ess_*|app_num|launch|num_nodes|node_regex|*_session_dir)=*",
            "OMPI_MCA_orte_@(tmpdir_base|bound_at_launch|precondition_transports)=*",
            NULL,
        },
    .no_single_copy = {"btl_vader_single_copy_mechanism", "none"},
    .rank_agent_parameter = "orte_fork_agent",
    .list_parameters = list_parameters,
    .offer_component = extend_system_file,
    .set_defaults = set_defaults,
    .is_users_parameter = is_users_parameter,
    .prepare_submitted_job = prepare_submitted_job,
};
