#include "mpi-plugin/launch/openmpi/openmpi.h"

#include <string.h>

static bool starts_daemon(const char *line)
{
    return strstr(line, LB_OPENMPI_DAEMON " ") != NULL;
}

const lb_mpi_launcher lb_openmpi_launcher = {
    .name = "Open MPI",
    .series = LB_OPENMPI_SERIES,
    .commands = (const char *const[]){"mpirun", "mpiexec", NULL},
    .prepare_cluster = lb_openmpi_prepare_cluster,
    .set_environment = lb_openmpi_set_environment,
    .prepare_command = lb_openmpi_prepare_command,
    .prepare_submitted_job = lb_openmpi_prepare_submitted_job,
    .is_reported_variable = lb_openmpi_is_reported_variable,
    .option_size = lb_openmpi_option_size,
    .placing_option = lb_openmpi_placing_option,
    .starts_daemon = starts_daemon,
    /* The last part is the rank on its node. In 5.0, even a rank that is alone makes a segment. */
    .rank_segments = "@(vader|sm)_segment.*.[1-9]*([0-9])",
    .check_parameter = lb_openmpi_check_parameter_name,
    .check_value = lb_openmpi_check_parameter_value,
    .launcher_script = "PATH=$2; v=$(mpirun --version 2>&1) ; v=${v%%\n*}; echo \"$v\"; "
                       "case $v in *'(Open MPI) " LB_OPENMPI_SERIES ".'*) "
                       "command -v " LB_OPENMPI_DAEMON " >/dev/null;; *) false;; esac",
    .launcher_cure =
        "apt install openmpi-bin, and put Open MPI " LB_OPENMPI_SERIES " first on PATH",
    .plugins_script =
        "cd \"$1/openmpi\" && all=$(OMPI_MCA_mca_base_component_path=. ompi_info --parsable) && "
        "for file in mca_*_lambda.so; do kind=${file#mca_}; kind=${kind%%_*}; case $all in "
        "*mca:$kind:lambda:*) ;; "
        "*) echo \"Open MPI cannot load $file\"; exit 1;; esac; done",
    .memory_a_rank = (size_t)LB_OPENMPI_MIB_A_RANK << 20,
    .memory_a_peer = LB_OPENMPI_MEMORY_A_PEER,
};
