#include "mpi-plugin/launch/launcher.h"

#include <assert.h>
#include <fnmatch.h>
#include <string.h>

#include "common/memory.h"
#include "mpi-plugin/launch/mpich/mpich.h"
#include "mpi-plugin/launch/openmpi/openmpi.h"

/* Of MPICH and Intel MPI. */
#define OTHER_SEGMENTS "@(mpich_?(s_)shar_tmp|mpich_shm_|Intel_MPI_)*"

static const lb_mpi_launcher *const launchers[] = {
    &lb_openmpi_launcher,
};

const lb_mpi_launcher *lb_launcher_in_use(void)
{
    const lb_mpi_launcher *found = NULL;
    for (size_t i = 0; i < LB_COUNT(launchers) && !found; i++)
        if (strcmp(launchers[i]->name, LB_MPI_NAME) == 0 &&
            strcmp(launchers[i]->series, LB_MPI_SERIES) == 0)
            found = launchers[i];
    assert(found); /* meson.build refuses any other MPI. */
    return found;
}

const lb_guest_launcher *lb_launcher_guest(void)
{
    return &lb_mpich_launcher;
}

bool lb_launchers_prepare_cluster(const char *cluster, const lb_topology *topology,
                                  const lb_plan *plan, lb_error *error)
{
    return lb_launcher_in_use()->prepare_cluster(cluster, topology, plan, error) &&
           lb_launcher_guest()->prepare_cluster(cluster, topology, plan, error);
}

bool lb_launchers_start_daemon(const char *line)
{
    return lb_launcher_in_use()->starts_daemon(line) || strstr(line, lb_launcher_guest()->daemon);
}

bool lb_launchers_report_variable(const char *variable)
{
    return lb_launcher_in_use()->is_reported_variable(variable) ||
           fnmatch(lb_launcher_guest()->reported_variables, variable, FNM_EXTMATCH) == 0;
}

bool lb_launcher_is_rank_segment(const char *name)
{
    for (size_t i = 0; i < LB_COUNT(launchers); i++)
        if (fnmatch(launchers[i]->rank_segments, name, FNM_EXTMATCH) == 0)
            return true;
    return fnmatch(OTHER_SEGMENTS, name, FNM_EXTMATCH) == 0;
}
