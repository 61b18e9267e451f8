/* The environment in which Open MPI's mpirun runs on a cluster. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/abi/state_folder.h"
#include "common/memory.h"
#include "common/variables.h"
#include "mpi-plugin/launch/openmpi/openmpi.h"
#include "mpi-plugin/launch/openmpi/runtime.h"

/* With these, Open MPI takes itself for a part of another MPI job. */
static const char *const variables_of_a_job[] = {
    "OMPI_@(COMM_WORLD_*|UNIVERSE_SIZE|APP_CTX_NUM_PROCS|FIRST_RANKS|NUM_APP_CTX)=*",
    "OMPI_@(ARGV|COMMAND|FILE_LOCATION|MCA_initial_wdir)=*",
    NULL,
};

static void set_defaults(void)
{
    /* Hardware discovery is slow. */
    setenv("HWLOC_PLUGINS_PATH", "/nonexistent", false);
    setenv("HWLOC_COMPONENTS", "-x86,-linuxio", false);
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
    /* Wherever MUNGE runs, as on Slurm's nodes, each rank would ask it for a credential. It keeps
     * real time, and so gives up on ranks that wait for their turns. */
    setenv("PMIX_MCA_psec", "native", false);
    lb_variables_remove(variables_of_a_job);
    lb_variables_remove(lb_runtime.variables_of_a_job);
    set_defaults();
    lb_runtime.set_defaults(cluster);
    if (user.uid == 0) {
        setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", true);
        setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", true);
    }
    put_parameter_file_first(cluster);
}

/* It must be the last in the list, from which it removes itself once in each program. */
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
    lb_runtime.set_defaults(cluster);  /* A rank may not have inherited them. */
    if (lb_runtime.prepare_command)
        lb_runtime.prepare_command(arguments);
    for (unsigned i = 0; i < lb_runtime.mpirun_programs; i++)
        preload_into_mpirun(cluster);
}

void lb_openmpi_prepare_submitted_job(const char *rank_program)
{
    lb_runtime.prepare_submitted_job(rank_program);
}

/* The list of parameter files is left out, since it names the cluster's own file. */
bool lb_openmpi_is_reported_variable(const char *variable)
{
    return lb_runtime.is_users_parameter(variable) ||
           (strncmp(variable, "OMPI_MCA_", 9) == 0 &&
            strncmp(variable, "OMPI_MCA_mca_base_param_files=", 30) != 0);
}
