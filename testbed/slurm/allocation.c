#include "testbed/slurm/allocation.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/variables.h"
#include "testbed/slurm/tools.h"

#define NODES_KEY " Nodes="
#define IDS_KEY " CPU_IDs="

static const char *const variables_of_slurm[] = {
    "@(SLURM|SLURMD|SBATCH|SRUN|SALLOC)_*",
    "@(OMPI|PRTE)_MCA_plm_slurm_args=*",
    "?(I_MPI_)HYDRA_@(BOOTSTRAP|LAUNCHER_EXTRA_ARGS)*",
    NULL,
};

/* Of a list such as "0-3,8". */
static bool is_listed(const char *list, long number)
{
    for (char *rest = NULL;; list = rest + 1) {
        long first = strtol(list, &rest, 10);
        long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
        if (number >= first && number <= last)
            return true;
        if (*rest != ',')
            return false;
    }
}

/* Of a list such as "n[1-3],m7", which only Slurm can read. */
static bool has_node(const char *list, const char *node)
{
    char *nodes = lb_format("%.*s", (int)strcspn(list, " "), list);
    char *names = strcmp(nodes, node) == 0
                      ? lb_strdup(node)
                      : lb_slurm_call((char *[]){"scontrol", "show", "hostnames", nodes, NULL},
                                      &(lb_error){0});
    bool found = false;
    for (char *rest = names; rest && !found;)
        found = strcmp(strsep(&rest, "\n"), node) == 0;
    free(names);
    free(nodes);
    return found;
}

/* The id of an array is also that of its last task, and then all its tasks are shown. Each has that
 * id as its ArrayJobId, so only the start of a line counts. */
static const char *record_of(const char *job, const char *details)
{
    lb_text start = lb_sprintf("\nJobId=%s ", job);
    const char *key = start.text + 1;
    return strncmp(details, key, strlen(key)) == 0 ? details : strstr(details, start.text);
}

/* A job's record has a line for each group of nodes on which it has the same processors. */
static const char *ids_on(const char *node, const char *record)
{
    while (record && (record = strstr(record + 1, NODES_KEY)))
        if (has_node(record + strlen(NODES_KEY), node))
            return strstr(record, IDS_KEY);
    return NULL;
}

/* Slurm numbers a node's processors in its own way. Counting them off is not always the same, but
 * it gives each job as many as it is due, and no two jobs the same. */
static bool keep_to_processors(const char *job, const char *node, lb_error *error)
{
    cpu_set_t own = {0};
    sched_getaffinity(0, sizeof own, &own);
    if (CPU_COUNT(&own) <= lb_slurm_variable("SLURM_CPUS_ON_NODE"))
        return true;
    char *details =
        lb_slurm_call((char *[]){"scontrol", "--details", "show", "job", (char *)job, NULL}, error);
    if (!details)
        return false;
    const char *ids = ids_on(node, record_of(job, details));
    long counted = 0;
    for (int processor = 0; processor < CPU_SETSIZE; processor++)
        if (CPU_ISSET(processor, &own) && !(ids && is_listed(ids + strlen(IDS_KEY), counted++)))
            CPU_CLR(processor, &own);
    free(details);
    return sched_setaffinity(0, sizeof own, &own) == 0 ||
           lb_fail(error,
                   "cannot keep to the processors that Slurm has given job %s: %s; ask for whole "
                   "nodes with --sbatch --exclusive",
                   job, strerror(errno));
}

bool lb_slurm_allocation_enter(lb_slurm_allocation *allocation, lb_error *error)
{
    const char *job = getenv("SLURM_JOB_ID");
    const char *node = getenv("SLURMD_NODENAME");
    if (!job || !node)
        return lb_bad_input(error, "this is not a job of Slurm's; give --on slurm to start one");
    allocation->node = lb_sprintf("%s", node);
    allocation->index = (uint32_t)lb_slurm_variable("SLURM_ARRAY_TASK_ID");
    if (!keep_to_processors(job, node, error))
        return false;
    cpu_set_t own = {0};
    sched_getaffinity(0, sizeof own, &own);
    allocation->cores = (uint32_t)MAX(CPU_COUNT(&own), 1);
    lb_slurm_remember_site();
    lb_variables_remove(variables_of_slurm);
    return true;
}
