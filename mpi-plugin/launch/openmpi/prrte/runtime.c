/* PRRTE, the runtime of Open MPI 5.0. It does not read the ranks' parameter files, so its settings
 * are variables, and it loads its components through PMIx. */
#include "mpi-plugin/launch/openmpi/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/memory.h"
#include "common/variables.h"
#include "mpi-plugin/launch/openmpi/openmpi.h"
#include "mpi-plugin/launch/openmpi/prrte/pmix_setup.h"
#include "mpi-plugin/mca/parameter_names.h"

#define COMPONENT "prrte.so" /* in the state folder, and among the installed files */
#define DEFAULT_HOST_FILE "PRTE_MCA_prte_default_hostfile"
#define INSTALLED "installed" /* in the folder of components: what the mount hides */

static const lb_openmpi_setting defaults[] = {
    /* mpirun starts each host's daemon itself, and they talk to it alone. */
    {"PRTE_MCA_plm", "ssh"},
    {"PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
    {"PRTE_MCA_plm_ssh_num_concurrent", "4096"}, /* An agent lasts as long as its daemon. */
    {"PRTE_MCA_rml_base_radix", "4096"},
    {"PRTE_MCA_prte_if_include", "10.1.0.0/16"},
    /* All hosts share the machine's cores. */
    {"PRTE_MCA_hwloc_default_binding_policy", "none"},
    /* Each daemon would keep 16 threads for starting ranks. */
    {"PRTE_MCA_odls_base_max_threads", "1"},
    /* PMIx would map large shared segments on each host for each job. */
    {"PMIX_MCA_gds", "hash"},
};

/* The values are in the state folder. */
static const lb_openmpi_setting default_files[] = {
    {DEFAULT_HOST_FILE, LB_OPENMPI_HOST_FILE},
    {"PRTE_MCA_plm_ssh_agent", LB_AGENT_NAME},
    /* Session folders are named after hosts and process ids, which clusters have in common. */
    {"PRTE_MCA_prte_tmpdir_base", LB_STATE_SESSIONS},
};

static void list_parameters(const char *cluster, const lb_topology *topology, lb_strv *lines)
{
    (void)cluster, (void)topology;
    lb_strv_add(lines, "btl = self,sm,lambda\n");
}

static bool add_link(const char *name, const char *target)
{
    return symlink(target, lb_path_of(LB_PMIX_COMPONENTS "/%s", name).text) == 0;
}

/* Puts an empty folder in its place, with a link to each thing that it held. */
static bool make_folder_writable(void)
{
    lb_strv names = lb_folder_list(LB_PMIX_COMPONENTS);
    int hidden = open(LB_PMIX_COMPONENTS, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool made = hidden >= 0 && mount("tmpfs", LB_PMIX_COMPONENTS, "tmpfs", 0, "mode=755") == 0 &&
                mkdir(LB_PMIX_COMPONENTS "/" INSTALLED, 0755) == 0 &&
                mount(lb_path_of("/proc/self/fd/%d", hidden).text, LB_PMIX_COMPONENTS "/" INSTALLED,
                      NULL, MS_BIND, NULL) == 0;
    for (size_t i = 0; i < names.count && made; i++)
        made = add_link(names.items[i], lb_path_of(INSTALLED "/%s", names.items[i]).text);
    int cause = errno;
    if (hidden >= 0)
        close(hidden);
    lb_strv_clear(&names);
    errno = cause;
    return made;
}

static bool offer_component(const char *cluster, lb_error *error)
{
    lb_path library = lb_state_path(cluster, COMPONENT);
    return lb_state_link(cluster, COMPONENT, LB_PRIVATE_DIR "/" COMPONENT, error) &&
           ((make_folder_writable() && add_link("pmix_mca_ras_lambda.so", library.text) &&
             add_link("pmix_mca_rtc_lambda.so", library.text) &&
             add_link(LB_PMIX_CLUSTER_LINK, lb_state_path(cluster, "").text)) ||
            lb_fail(error, "cannot mount a folder on " LB_PMIX_COMPONENTS ": %s", strerror(errno)));
}

/* PMIx would take the ranks' parameter files for its own, and warn of each plugin. In Debian, its
 * system-wide file would replace the ranks' path of plugins. So it reads the user's file alone. */
static void part_parameter_files(void)
{
    const char *home = getenv("HOME");
    setenv(LB_PMIX_FILES_VARIABLE, lb_path_of("%s/.pmix/mca-params.conf", home ? home : "").text,
           false);
}

static void set_defaults(const char *cluster)
{
    part_parameter_files();
    for (size_t i = 0; i < LB_COUNT(defaults); i++)
        setenv(defaults[i].name, defaults[i].value, false);
    for (size_t i = 0; i < LB_COUNT(default_files); i++)
        setenv(default_files[i].name, lb_state_path(cluster, default_files[i].value).text, false);
}

static bool is_users_parameter(const char *variable)
{
    bool is_ours = fnmatch(LB_PMIX_FILES_VARIABLE "=*", variable, 0) == 0;
    for (size_t i = 0; i < LB_COUNT(defaults); i++)
        is_ours |=
            strcmp(lb_path_of("%s=%s", defaults[i].name, defaults[i].value).text, variable) == 0;
    for (size_t i = 0; i < LB_COUNT(default_files); i++)
        is_ours |=
            fnmatch(lb_path_of("%s=*/lambdabed*/%s", default_files[i].name, default_files[i].value)
                        .text,
                    variable, 0) == 0;
    return !is_ours && fnmatch("@(PRTE|PMIX)_MCA_*", variable, FNM_EXTMATCH) == 0;
}

static void prepare_command(char *const *arguments)
{
    for (size_t size = 0; (size = lb_openmpi_option_size(arguments)) > 0; arguments += size) {
        /* PRRTE accepts this option, but does not read it. */
        if (size == 2 && fnmatch("?(-)-default-hostfile", arguments[0], FNM_EXTMATCH) == 0)
            setenv(DEFAULT_HOST_FILE, arguments[1], true);
        if (size == 2 && fnmatch("?(-)-@(tune|am|amca)", arguments[0], FNM_EXTMATCH) == 0)
            lb_variable_prepend(LB_TUNE_FILES_VARIABLE, arguments[1], ',', "");
    }
}

static void prepare_submitted_job(const char *rank_program)
{
    setenv("PRTE_MCA_odls_base_exec_agent", rank_program, true);
    setenv(DEFAULT_HOST_FILE, "none", true);
}

const lb_openmpi_runtime lb_runtime = {
    .mpirun_programs = 2, /* It executes prterun. */
    .variables_of_a_job =
        (const char *const[]){
            "PRTE_MCA_odls_base_exec_agent=*/lambdabed-rank",
            "PRTE_MCA_@(ess|ess_base_*|prte_*_uri|prte_tmpdir_base)=*",
            "PRTE_MCA_@(prte_default_hostfile=*/lambdabed*/" LB_OPENMPI_HOST_FILE
            "|plm_ssh_agent=*/" LB_AGENT_NAME ")",
            "PRTE_@(LAUNCHED|SHARED_FS)=*",
            "OPAL_@(USER|SYS)_PARAMS_GIVEN=*",
            "OMPI_@(WORLD_*|MCA_num_procs|MCA_num_restarts|MCA_cpu_type)=*",
            NULL,
        },
    .no_single_copy = {"smsc", "^cma"},
    .rank_agent_parameter = "odls_base_exec_agent",
    .list_parameters = list_parameters,
    .offer_component = offer_component,
    .set_defaults = set_defaults,
    .is_users_parameter = is_users_parameter,
    .prepare_command = prepare_command,
    .prepare_submitted_job = prepare_submitted_job,
};
