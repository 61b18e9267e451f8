/* The environment in which Open MPI's mpirun runs on a cluster. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/memory.h"
#include "common/variables.h"
#include "mpi-plugin/launch/openmpi/openmpi.h"

/* With these, Open MPI takes itself for a part of another MPI job. */
static const char *const variables_of_a_job[] = {
    "OMPI_MCA_orte_fork_agent=*/lambdabed-rank",
    "ORTE_@(HNP_DVM_URI|SCHIZO_DETECTION)=*",
    "OMPI_@(COMM_WORLD_*|UNIVERSE_SIZE|APP_CTX_NUM_PROCS|FIRST_RANKS|NUM_APP_CTX)=*",
    "OMPI_@(ARGV|COMMAND|FILE_LOCATION)=*",
    "OMPI_MCA_@(ess|ess_base_*|pmix|initial_wdir)=*",
    "OMPI_MCA_orte_@(*_uri|ess_*|app_num|launch|num_nodes|node_regex|*_session_dir)=*",
    "OMPI_MCA_orte_@(tmpdir_base|bound_at_launch|precondition_transports)=*",
    NULL,
};

static void set_defaults(void)
{
    /* Hardware discovery is slow. */
    setenv("HWLOC_PLUGINS_PATH", "/nonexistent", false);
    setenv("HWLOC_COMPONENTS", "-x86,-linuxio", false);
    /* PMIx would clear 16 MiB on each host for each job. It adds segments as it needs them. */
    setenv("PMIX_MCA_gds", "^ds12", false);
    setenv("NS_META_SEG_SIZE", "65536", false);
    setenv("NS_DATA_SEG_SIZE", "1048576", false);
    /* Without a shell, mpirun warns a user who has no passwd entry. */
    setenv("SHELL", "/bin/sh", false);
}

/* Naming a parameter file replaces Open MPI's default files, so those are named again. */
static void put_parameter_file_first(const char *cluster)
{
    const char *home = getenv("HOME");
    char *defaults =
        lb_format("%s/.openmpi/mca-params.conf," LB_OPENMPI_SYSTEM_FILE, home ? home : "");
    lb_variable_prepend("OMPI_MCA_mca_base_param_files",
                        lb_state_path(cluster, LB_OPENMPI_PARAMETER_FILE).text, ',', defaults);
    free(defaults);
}

void lb_openmpi_set_environment(const char *cluster, lb_user user)
{
    lb_variables_remove(variables_of_a_job);
    set_defaults();
    if (user.uid == 0) {
        setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", true);
        setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", true);
    }
    put_parameter_file_first(cluster);
}

/* It must be the last in the list, from which it removes itself again. */
static void preload_into_mpirun(const char *cluster)
{
    const char *others = getenv("LD_PRELOAD");
    lb_path library = lb_state_path(cluster, LB_OPENMPI_PRELOAD);
    if (access(library.text, R_OK) < 0)
        return;
    char *list = lb_format("%s%s%s", others ? others : "", others ? ":" : "", library.text);
    setenv("LD_PRELOAD", list, true);
    free(list);
}

void lb_openmpi_prepare_command(const char *cluster, char **arguments)
{
    lb_openmpi_drop_redundant_exclusions(arguments);
    if (!cluster)
        return;
    put_parameter_file_first(cluster); /* A script may have named files of its own. */
    preload_into_mpirun(cluster);
}

void lb_openmpi_prepare_submitted_job(const char *rank_program)
{
    setenv("OMPI_MCA_orte_fork_agent", rank_program, true);
    setenv("OMPI_MCA_orte_default_hostfile", "none", true);
    setenv("OMPI_MCA_rmaps_base_mapping_policy", "slot", false);
    /* Open MPI sends SIGCONT and waits a second before it kills ranks. That wait is taken away, or
     * they would run in other jobs' time slices. */
    setenv("OMPI_MCA_odls_base_sigkill_timeout", "0", true);
}

/* The list of parameter files is left out, since it names the cluster's own file. */
bool lb_openmpi_is_reported_variable(const char *variable)
{
    return strncmp(variable, "OMPI_MCA_", 9) == 0 &&
           strncmp(variable, "OMPI_MCA_mca_base_param_files=", 30) != 0;
}
