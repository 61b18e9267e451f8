#include "mpi-plugin/launch/environment.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include "clock/page.h"
#include "common/abi/job_log.h"
#include "common/abi/launch_log.h"
#include "common/abi/profile.h"
#include "common/abi/routes.h"
#include "common/abi/state_folder.h"
#include "common/memory.h"
#include "common/process.h"
#include "testbed/cluster/wrappers.h"

#define HOST_FILE "hostfile"
#define PARAMETER_FILE "openmpi.conf"
#define SYSTEM_FILE LB_OPENMPI_CONFIGURATION "/openmpi-mca-params.conf"
#define SYSTEM_FILE_COPY "system.conf"
#define MAX_OPEN_FILES 65536
#define PLUGINS "plugins"
#define PARAMETER_FILES_VARIABLE "OMPI_MCA_mca_base_param_files"

typedef struct {
    const char *name;
    const char *value;
} setting;

/* These go in a file, the weakest source, so that --mca and OMPI_MCA_* win. */
static const setting parameters[] = {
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

/* Set unless the user has. Hardware discovery is slow, and other libraries have to keep to the
 * tree too. */
static const setting default_variables[] = {
    {"HWLOC_PLUGINS_PATH", "/nonexistent"},
    {"HWLOC_COMPONENTS", "-x86,-linuxio"},
    /* PMIx would clear 16 MiB on each host for each job. It adds segments as it needs them. */
    {"PMIX_MCA_gds", "^ds12"},
    {"NS_META_SEG_SIZE", "65536"},
    {"NS_DATA_SEG_SIZE", "1048576"},
    {"UCX_NET_DEVICES", "eth0"},
    {"UCX_TLS", "tcp,self"},
    {"FI_PROVIDER", "tcp"},
    {"FI_TCP_IFACE", "eth0"},
    {"SHELL", "/bin/sh"}, /* without one, mpirun warns a user who has no passwd entry */
};

/* With these, Open MPI takes itself for a part of a batch job or of another MPI job. */
static const char *const foreign_variables[] = {
    "SLURM_JOBID=*",
    "SLURM_NODELIST=*",
    "SLURM_STEP_ID=*",
    "PBS_ENVIRONMENT=*",
    "PBS_NODEFILE=*",
    "PE_HOSTFILE=*",
    "LSB_JOBID=*",
    "LOADL_STEP_ID=*",
    "FLUX_JOB_ID=*",
    "JSM_JSRUN_PORT=*",
    "LAMBDABED_@(JOB|SLOTS|HOLD)=*",
    "OMPI_MCA_orte_fork_agent=*/lambdabed-rank",
    "PMI_*",
    "PMIX_!(MCA_*)",
    "ORTE_@(HNP_DVM_URI|SCHIZO_DETECTION)=*",
    "OMPI_@(COMM_WORLD_*|UNIVERSE_SIZE|APP_CTX_NUM_PROCS|FIRST_RANKS|NUM_APP_CTX)=*",
    "OMPI_@(ARGV|COMMAND|FILE_LOCATION)=*",
    "OMPI_MCA_@(ess|ess_base_*|pmix|initial_wdir)=*",
    "OMPI_MCA_orte_@(*_uri|ess_*|app_num|launch|num_nodes|node_regex|*_session_dir)=*",
    "OMPI_MCA_orte_@(tmpdir_base|bound_at_launch|precondition_transports)=*",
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
 * mapper `seq`, which mpi-plugin/launch chooses unless the user places the ranks. */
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
    if (access(SYSTEM_FILE, F_OK) < 0)
        return true;
    char *text = lb_file_text(SYSTEM_FILE, error);
    if (!text)
        return false;
    lb_strv lines = {0};
    lb_strv_add(&lines, "%s\n", text);
    free(text);
    name_plugins(cluster, &lines);
    lb_path copy = lb_state_path(cluster, SYSTEM_FILE_COPY);
    return write_lines(cluster, SYSTEM_FILE_COPY, &lines, error) &&
           (mount(copy.text, SYSTEM_FILE, NULL, MS_BIND, NULL) == 0 ||
            lb_fail(error, "cannot mount %s on " SYSTEM_FILE ": %s", copy.text, strerror(errno)));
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

static bool write_parameter_file(const char *cluster, const lb_topology *topology, bool in_sequence,
                                 lb_error *error)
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
    bool has_direct = false;
    for (size_t i = 0; i < topology->link_count; i++)
        has_direct |= topology->links[i].kind == LB_LINK_DIRECT;
    if (has_direct)
        lb_strv_add(&lines, "btl_lambda_direct_include = 10.%d.0.0/16\n",
                    topology->is_tree ? 2 : 0);
    if (in_sequence)
        lb_strv_add(&lines, "ras_lambda_in_sequence = 1\n");
    return write_lines(cluster, PARAMETER_FILE, &lines, error);
}

bool lb_openmpi_prepare(const char *cluster, const lb_topology *topology, const lb_plan *plan,
                        lb_error *error)
{
    bool placed = moves_ranks(topology, plan);
    return write_host_file(cluster, topology, placed ? plan : NULL, error) &&
           write_parameter_file(cluster, topology, placed && topology->slots > 1, error) &&
           lb_state_link(cluster, LB_AGENT_NAME, "bin/lambdabed", error) &&
           lb_state_link(cluster, PLUGINS, LB_PRIVATE_DIR "/openmpi", error) &&
           extend_system_file(cluster, error) && lb_launcher_prepare(cluster, error);
}

static void remove_foreign_variables(void)
{
    lb_strv variables = {0};
    lb_strv_extend(&variables, environ);
    for (size_t i = 0; i < variables.count; i++) {
        char *variable = variables.items[i];
        bool foreign = false;
        for (size_t k = 0; k < LB_COUNT(foreign_variables) && !foreign; k++)
            foreign = fnmatch(foreign_variables[k], variable, FNM_EXTMATCH) == 0;
        if (foreign)
            unsetenv(strsep(&variable, "="));
    }
    lb_strv_clear(&variables);
}

/* Puts an item at the head of a variable's list, whose value is `usual` where it is not set. */
static void put_first(const char *variable, const char *item, char separator, const char *usual)
{
    const char *rest = getenv(variable);
    rest = rest && *rest ? rest : usual;
    char *list = *rest ? lb_format("%s%c%s", item, separator, rest) : lb_strdup(item);
    bool there = strncmp(rest, list, strlen(item) + 1) == 0 || strcmp(rest, item) == 0;
    setenv(variable, there ? rest : list, true);
    free(list);
}

/* For each host, mpirun closes every possible descriptor, and a container may allow a billion. */
static void bound_open_files(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur > MAX_OPEN_FILES) {
        files.rlim_cur = MAX_OPEN_FILES;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

void lb_enter_clock(const char *cluster)
{
    lb_path library = lb_state_path(cluster, LB_CLOCK_LIBRARY);
    const char *preloaded = getenv("LD_PRELOAD");
    setenv(LB_CLOCK_VARIABLE, lb_state_path(cluster, LB_STATE_CLOCK_SOCKET).text, true);
    /* Spinning would be charged as work, while a sleeping thread is woken at once and for free. */
    setenv("GOMP_SPINCOUNT", "0", true);
    setenv("KMP_BLOCKTIME", "0", true);
    setenv("KMP_LOCK_KIND", "futex", true);
    setenv("KMP_TOPOLOGY_METHOD", "flat", true); /* A host's slots are not the machine's cores. */
    if (!preloaded || !strstr(preloaded, library.text))
        put_first("LD_PRELOAD", library.text, ':', "");
}

void lb_openmpi_use_parameters(const char *cluster)
{
    const char *home = getenv("HOME");
    lb_path usual = lb_path_of("%s/.openmpi/mca-params.conf," SYSTEM_FILE, home ? home : "");
    put_first(PARAMETER_FILES_VARIABLE, lb_state_path(cluster, PARAMETER_FILE).text, ',',
              usual.text);
}

void lb_enter_environment(const char *cluster, lb_user user)
{
    lb_enter_clock(cluster);
    bound_open_files();
    remove_foreign_variables();
    lb_user_set_variables(user, lb_state_path(cluster, LB_STATE_HOME).text);
    for (size_t i = 0; i < LB_COUNT(default_variables); i++)
        setenv(default_variables[i].name, default_variables[i].value, false);
    setenv(LB_CLUSTER_VARIABLE, cluster, true);
    setenv(LB_CONTROL_VARIABLE, lb_state_path(cluster, LB_STATE_CONTROL_SOCKET).text, true);
    setenv(LB_JOB_LOG_VARIABLE, lb_state_path(cluster, LB_STATE_JOB_LOG).text, true);
    setenv(LB_LAUNCH_LOG_VARIABLE, lb_state_path(cluster, LB_STATE_LAUNCH_LOG).text, true);
    lb_path boards = lb_state_path(cluster, LB_STATE_BOARDS);
    unsetenv(LB_BOARDS_VARIABLE);
    if (access(boards.text, F_OK) == 0)
        setenv(LB_BOARDS_VARIABLE, boards.text, true);
    lb_path profile = lb_state_path(cluster, LB_STATE_PROFILE);
    if (access(profile.text, F_OK) == 0)
        put_first(LB_PROFILE_VARIABLE, profile.text, ':', "");
    if (user.uid == 0) {
        setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", true);
        setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", true);
    }
    put_first("PATH", lb_state_path(cluster, LB_STATE_BIN).text, ':', LB_SYSTEM_PATH);
    lb_openmpi_use_parameters(cluster);
}
