/* Starts Hydra's mpiexec in place of this process. */
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/abi/mpich_job.h"
#include "common/abi/request_page.h"
#include "common/abi/state_folder.h"
#include "common/child.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/variables.h"
#include "mpi-plugin/launch/mpich/mpich.h"

#include "topologies/model/attachment.h"

#define SLOTS_FILE "slots" /* in the state folder: the host of each, as an array of uint32_t */
#define HEAD "head"

/* Hydra's own settings would lead it around the agent and the placement. */
static const char *const overruled_variables[] = {
    "HYDRA_@(HOST_FILE|LAUNCHER*|BOOTSTRAP*|RMK|IFACE|ENV|BINDING|MAPPING|MEMBIND)=*",
    "MPIR_CVAR_@(CH4_ROOTS_ONLY_PMI|PMI_VERSION)=*",
    NULL,
};

static bool prepare_cluster(const char *cluster, const lb_topology *topology, const lb_plan *plan,
                            lb_error *error)
{
    uint32_t *slots = lb_plan_slots(topology, plan);
    bool written = lb_file_write(lb_state_path(cluster, SLOTS_FILE).text, slots,
                                 sizeof *slots * topology->host_count * topology->slots, error);
    free(slots);
    return written &&
           lb_state_link(cluster, LB_MPICH_LIBRARY, LB_PRIVATE_DIR "/" LB_MPICH_LIBRARY, error);
}

static uint32_t *read_slots(const char *cluster, const lb_topology *topology, lb_error *error)
{
    size_t count = (size_t)topology->host_count * topology->slots;
    uint32_t *slots = lb_calloc(count, sizeof *slots);
    lb_path path = lb_state_path(cluster, SLOTS_FILE);
    FILE *file = fopen(path.text, "re");
    if (!file || fread(slots, sizeof *slots, count, file) != count) {
        lb_fail(error, "cannot read %s: %s", path.text, strerror(errno));
        free(slots);
        slots = NULL;
    }
    if (file)
        fclose(file);
    return slots;
}

static bool check_setting(const char *cluster, lb_error *error)
{
    if (!cluster)
        return lb_bad_input(error, "the cluster's variables are missing; start mpirun with the "
                                   "environment that lambdabed gives, and not through `env -i`");
    if (getenv(LB_JOB_VARIABLE))
        return lb_bad_input(error, "the scheduler and the debugger need our plugins for Open MPI, "
                                   "but the program is MPICH's; start it with mpirun, or build it "
                                   "with Open MPI's mpicc");
    return access(lb_state_path(cluster, LB_MPICH_LIBRARY).text, R_OK) == 0 ||
           lb_fail(error, "this lambdabed was built without its library for MPICH; install UCX's "
                          "headers (apt install libucx-dev), and build it again");
}

/* The job's time would differ from one under our BTL for a reason that no figure shows. */
static void say_what_is_unused(const lb_topology *topology)
{
    if (topology->optical.node != LB_NO_NODE && !lb_attachment_of(topology)->at_leaves)
        lb_log("MPICH uses only the packet network here: circuits at hosts need our BTL for Open "
               "MPI, while those of `attach: leaves` carry any traffic");
    if (topology->awg.node != LB_NO_NODE)
        lb_log("MPICH sends no message over the AWG ring, which needs our BTL for Open MPI");
    for (char **variable = environ; *variable; variable++)
        if (fnmatch("OMPI_MCA_@(btl|*_lambda_*)=*", *variable, FNM_EXTMATCH) == 0)
            lb_log("%.*s has no effect on MPICH, which sends uncompressed over TCP",
                   (int)strcspn(*variable, "="), *variable);
}

/* A file in memory that lasts as long as this process. Others reach it through /proc. */
static bool share_file(const char *content, lb_path *path, lb_error *error)
{
    int fd = lb_child_file(content, strlen(content));
    *path = lb_path_of("/proc/%d/fd/%d", getpid(), fd);
    return fd >= 0 || lb_fail(error, "cannot make a file in memory: %s", strerror(errno));
}

static bool set_environment(const lb_mpich_line *line, const lb_topology *topology,
                            const char *library, lb_error *error)
{
    lb_path shared;
    uint32_t id = 0;
    if (getrandom(&id, sizeof id, 0) != sizeof id)
        return lb_fail(error, "cannot draw the job's number: %s", strerror(errno));
    if (!share_file("", &shared, error))
        return false;
    lb_variables_remove(overruled_variables);
    setenv(LB_MPICH_JOB_VARIABLE, lb_sprintf("%u:%s", id, shared.text).text, true);
    const char *others = getenv("LD_PRELOAD");
    char *preloads = lb_format("%s:%s", others ? others : "", library);
    setenv("LD_PRELOAD", preloads, true);
    free(preloads);
    /* A blocking connect holds a lock, for which UCX's own thread would spin meanwhile. */
    setenv("UCX_TCP_CONN_NB", "y", true);
    /* TCP needs no modules for other hardware. They start with loops that wait for time to pass,
     * which take seconds on the clock. */
    setenv("UCX_MODULES", "none", false);
    /* Of two ranks on a host, the one with the higher port accepts their connection. Ports are
     * random unless ECMP has them seeded, so UCX is to take the first that is free. */
    if (!topology->is_ecmp)
        setenv("UCX_TCP_PORT_RANGE", "20000-32767", false);
    for (size_t i = 0; i < line->variables.count; i++)
        putenv(lb_strdup(line->variables.items[i]));
    return true;
}

/* Hydra always runs on the head node, so that its own traffic keeps off the emulated links. */
static lb_strv command_for(const lb_mpich_line *line, const char *cluster, const char *hydra,
                           const char *local, const char *host_file)
{
    lb_strv command = {0};
    if (strcmp(local, HEAD) != 0) {
        lb_strv_add(&command, "%s", lb_state_path(cluster, LB_STATE_BIN "/lambdabed").text);
        lb_strv_extend(&command, (char *[]){"exec", HEAD, "--", NULL});
    }
    lb_strv_add(&command, "%s", hydra);
    lb_strv_extend(&command, (char *[]){"-launcher", "rsh", "-launcher-exec",
                                        lb_state_path(cluster, LB_AGENT_NAME).text, "-f",
                                        (char *)host_file, NULL});
    if (line->options.count)
        lb_strv_extend(&command, line->options.items);
    for (size_t i = 0; i < line->program_count; i++) {
        if (i > 0)
            lb_strv_add(&command, ":");
        lb_strv_add(&command, "-n");
        lb_strv_add(&command, "%u", line->programs[i].ranks);
        lb_strv_extend(&command, line->programs[i].words.items);
    }
    return command;
}

static void execute(lb_mpich_line *line, const char *cluster, const char *hydra,
                    const lb_topology *topology, lb_error *error)
{
    char local[HOST_NAME_MAX + 1] = "";
    gethostname(local, HOST_NAME_MAX);
    uint32_t *slots = read_slots(cluster, topology, error);
    char *hosts = slots ? lb_mpich_place(line, topology, slots, local, error) : NULL;
    lb_path host_file;
    if (hosts && share_file(hosts, &host_file, error) &&
        set_environment(line, topology, lb_state_path(cluster, LB_MPICH_LIBRARY).text, error)) {
        say_what_is_unused(topology);
        lb_strv command = command_for(line, cluster, hydra, local, host_file.text);
        execv(command.items[0], command.items);
        lb_fail(error, "cannot run %s: %s", command.items[0], strerror(errno));
        lb_strv_clear(&command);
    }
    free(hosts);
    free(slots);
}

static void start_job(const char *cluster, const char *hydra, bool in_own_words, char **arguments,
                      lb_error *error)
{
    if (in_own_words && arguments[0] && !arguments[1] &&
        fnmatch("-?(-)@(h|help|info|version)", arguments[0], FNM_EXTMATCH) == 0)
        execv(hydra, (char *[]){"mpiexec", arguments[0], NULL});
    lb_mpich_line line = {0};
    lb_topology *topology = NULL;
    if (check_setting(cluster, error) &&
        lb_mpich_line_parse(arguments, in_own_words, lb_state_path(cluster, LB_MPICH_LIBRARY).text,
                            &line, error) &&
        (topology = lb_topology_load(lb_state_path(cluster, LB_STATE_TOPOLOGY).text, error))) {
        execute(&line, cluster, hydra, topology, error);
        lb_topology_free(topology);
    }
    lb_mpich_line_clear(&line);
}

const lb_guest_launcher lb_mpich_launcher = {
    .name = "MPICH",
    .program = LB_HYDRA,
    .cure = "apt install mpich",
    .commands = (const char *const[]){"mpirun.mpich", "mpiexec.mpich", LB_HYDRA, NULL},
    .daemon = LB_HYDRA_PROXY,
    .reported_variables = "@(MPIR_CVAR|MPICH|UCX)_*",
    .prepare_cluster = prepare_cluster,
    .is_named_in = lb_mpich_is_named,
    .start_job = start_job,
};
