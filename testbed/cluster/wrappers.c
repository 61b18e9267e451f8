#include "testbed/cluster/wrappers.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clock/page.h"
#include "common/abi/launch_log.h"
#include "common/abi/state_folder.h"
#include "common/abi/virtual_time.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"
#include "mpi-plugin/launch/environment.h"
#include "mpi-plugin/launch/mpirun_line.h"

#define COMMAND "lambdabed"
#define LIBRARY "launcher.so"
#define GDB "gdb"

#define MPICH_LAUNCHERS "mpi@(run|exec).@(mpich|hydra)"

static const char *const launchers[] = {"mpirun",        "mpiexec",       "mpirun.mpich",
                                        "mpiexec.mpich", "mpiexec.hydra", GDB};

static bool link_program(const char *cluster, const char *name, const char *target, lb_error *error)
{
    return lb_state_link(cluster, lb_path_of(LB_STATE_BIN "/%s", name).text,
                         lb_path_of("bin/%s", target).text, error);
}

bool lb_launcher_prepare(const char *cluster, lb_error *error)
{
    mkdir(lb_state_path(cluster, LB_STATE_BIN).text, 0755);
    bool linked = lb_state_link(cluster, LIBRARY, LB_PRIVATE_DIR "/" LIBRARY, error);
    for (size_t i = 0; i < LB_COUNT(launchers) && linked; i++)
        linked = link_program(cluster, launchers[i], COMMAND, error);
    /* The installed folder itself, /usr/bin perhaps, would hide the user's own programs. */
    lb_strv programs = lb_folder_list(lb_installed("bin").text);
    for (size_t i = 0; i < programs.count && linked; i++)
        if (strncmp(programs.items[i], COMMAND, strlen(COMMAND)) == 0)
            linked = link_program(cluster, programs.items[i], programs.items[i], error);
    lb_strv_clear(&programs);
    return linked;
}

bool lb_is_launcher(const char *program)
{
    for (size_t i = 0; i < LB_COUNT(launchers); i++)
        if (strcmp(program, launchers[i]) == 0)
            return true;
    return false;
}

static bool is_other_program(const char *path)
{
    struct stat own;
    struct stat other;
    return strncmp(path, LB_STATE_ROOT "/", strlen(LB_STATE_ROOT "/")) != 0 &&
           access(path, X_OK) == 0 && stat(path, &other) == 0 && S_ISREG(other.st_mode) &&
           stat("/proc/self/exe", &own) == 0 &&
           (own.st_dev != other.st_dev || own.st_ino != other.st_ino);
}

static bool is_of_mpich(const char *path)
{
    lb_path target;
    return realpath(path, target.text) &&
           fnmatch(MPICH_LAUNCHERS, basename(target.text), FNM_EXTMATCH) == 0;
}

static bool find_real(const char *program, lb_path *real)
{
    const char *path = getenv("PATH");
    char *folders = lb_strdup(path ? path : LB_SYSTEM_PATH);
    bool found = false;
    for (char *rest = folders; rest && !found;) {
        const char *folder = strsep(&rest, ":");
        *real = lb_path_of("%s/%s", *folder ? folder : ".", program);
        found = is_other_program(real->text) && !is_of_mpich(real->text);
    }
    free(folders);
    return found;
}

static void preload(const char *cluster)
{
    const char *others = getenv("LD_PRELOAD");
    lb_path library = lb_state_path(cluster, LIBRARY);
    if (access(library.text, R_OK) < 0)
        return;
    char *list = lb_format("%s%s%s", others ? others : "", others ? ":" : "", library.text);
    setenv("LD_PRELOAD", list, true);
    free(list);
}

/* Open MPI moves the ranks to their home folder without a word. */
static void warn_of_private_folder(void)
{
    lb_path folder;
    if (getcwd(folder.text, sizeof folder.text) &&
        fnmatch("/dev/shm?(/*)", folder.text, FNM_EXTMATCH) == 0)
        lb_log(
            "each host has its own /dev/shm, so ranks will not see this folder; work in another");
}

static noreturn void refuse(const lb_error *why, int status)
{
    const char *log = getenv(LB_LAUNCH_LOG_VARIABLE);
    if (log)
        lb_launch_log_append(log, LB_LAUNCH_REFUSED, why->text);
    lb_error_print(why);
    _exit(status);
}

/* On the clock, GDB would wait for its turn while the program that it has stopped holds that. So it
 * keeps real time, and only what it starts gets the clock's variable. */
static noreturn void become_gdb(char **argv)
{
    lb_path real;
    lb_strv words = {0};
    lb_strv_extend(&words, (char *[]){GDB, "-iex", "handle SIGSYS nostop noprint pass", NULL});
    if (find_real(GDB, &real)) {
        if (lb_virtual_time()->is_on()) {
            lb_strv_add(&words, "-iex");
            lb_strv_add(&words, "set environment %s=%s", LB_CLOCK_VARIABLE,
                        getenv(LB_CLOCK_VARIABLE));
            unsetenv(LB_CLOCK_VARIABLE);
            lb_virtual_time()->note_escape("stops programs by real time");
            lb_virtual_time()->leave_clock();
        }
        lb_strv_extend(&words, argv + 1);
        execv(real.text, words.items);
    }
    lb_log("cannot run gdb from PATH; apt install gdb");
    _exit(LB_EXIT_NOT_FOUND);
}

void lb_launcher_main(const char *program, char **argv)
{
    if (strcmp(program, GDB) == 0)
        become_gdb(argv);
    lb_error error;
    if (fnmatch(MPICH_LAUNCHERS, program, FNM_EXTMATCH) == 0) {
        lb_bad_input(
            &error,
            "%s is another MPI's launcher, which cannot reach the hosts; build the program "
            "with Open MPI's mpicc, and start it with mpirun",
            program);
        refuse(&error, LB_EXIT_OWN_FAILURE);
    }
    const char *cluster = getenv(LB_CLUSTER_VARIABLE);
    lb_path real;
    if (find_real(program, &real)) {
        warn_of_private_folder();
        lb_mpirun_drop_met_exclusions(argv + 1);
        if (cluster) {
            lb_openmpi_use_parameters(cluster); /* A script may have named files of its own. */
            preload(cluster);
        }
        argv[0] = (char *)program; /* Open MPI takes a path here for its own prefix. */
        execv(real.text, argv);
    }
    lb_fail(&error, "cannot run Open MPI's %s from PATH; `lambdabed doctor` names the cure",
            program);
    refuse(&error, LB_EXIT_NOT_FOUND);
}
