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
#include "common/text.h"
#include "mpi-plugin/launch/launcher.h"
#include "topologies/model/machines.h"

#define COMMAND "lambdabed"
#define GDB "gdb"

static bool is_listed(const char *const *names, const char *name)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

static bool link_program(const char *cluster, const char *name, const char *target, lb_error *error)
{
    return lb_state_link(cluster, lb_path_of(LB_STATE_BIN "/%s", name).text,
                         lb_path_of("bin/%s", target).text, error);
}

static bool link_wrappers(const char *cluster, const char *const *names, lb_error *error)
{
    for (; *names; names++)
        if (!link_program(cluster, *names, COMMAND, error))
            return false;
    return true;
}

bool lb_wrappers_install(const char *cluster, lb_error *error)
{
    const lb_mpi_launcher *launcher = lb_launcher_in_use();
    mkdir(lb_state_path(cluster, LB_STATE_BIN).text, 0755);
    bool linked = link_wrappers(cluster, launcher->commands, error) &&
                  link_wrappers(cluster, lb_launcher_guest()->commands, error) &&
                  link_program(cluster, GDB, COMMAND, error);
    /* The installed folder itself, /usr/bin perhaps, would hide the user's own programs. */
    lb_strv programs = lb_folder_list(lb_installed("bin").text);
    for (size_t i = 0; i < programs.count && linked; i++)
        if (strncmp(programs.items[i], COMMAND, strlen(COMMAND)) == 0)
            linked = link_program(cluster, programs.items[i], programs.items[i], error);
    lb_strv_clear(&programs);
    return linked;
}

bool lb_is_wrapped(const char *program)
{
    const lb_mpi_launcher *launcher = lb_launcher_in_use();
    return is_listed(launcher->commands, program) ||
           is_listed(lb_launcher_guest()->commands, program) || strcmp(program, GDB) == 0;
}

static bool is_other_program(const char *path)
{
    struct stat own;
    struct stat other;
    return !lb_state_root_holds(path) && access(path, X_OK) == 0 && stat(path, &other) == 0 &&
           S_ISREG(other.st_mode) && stat("/proc/self/exe", &own) == 0 &&
           (own.st_dev != other.st_dev || own.st_ino != other.st_ino);
}

static bool is_guest_launcher(const char *path)
{
    lb_path target;
    return realpath(path, target.text) &&
           is_listed(lb_launcher_guest()->commands, basename(target.text));
}

static bool find_real(const char *program, lb_path *real)
{
    const char *path = getenv("PATH");
    char *folders = lb_strdup(path ? path : LB_SYSTEM_PATH);
    bool wants_guest = is_listed(lb_launcher_guest()->commands, program);
    bool found = false;
    for (char *rest = folders; rest && !found;) {
        const char *folder = strsep(&rest, ":");
        *real = lb_path_of("%s/%s", *folder ? folder : ".", program);
        found = is_other_program(real->text) && (wants_guest || !is_guest_launcher(real->text));
    }
    free(folders);
    return found;
}

/* A launcher silently starts ranks in their home folder if their host lacks this one. */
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

/* On the clock, GDB could not run while the program that it has stopped holds the clock back. So it
 * keeps real time, and only what it starts gets the clock's variable. */
static noreturn void become_gdb(char **argv)
{
    lb_path real;
    lb_strv arguments = {0};
    lb_strv_extend(&arguments, (char *[]){GDB, "-iex", "handle SIGSYS nostop noprint pass", NULL});
    if (find_real(GDB, &real)) {
        if (lb_virtual_time()->is_on()) {
            lb_strv_add(&arguments, "-iex");
            lb_strv_add(&arguments, "set environment %s=%s", LB_CLOCK_VARIABLE,
                        getenv(LB_CLOCK_VARIABLE));
            unsetenv(LB_CLOCK_VARIABLE);
            lb_virtual_time()->note_escape("stops programs by real time");
            lb_virtual_time()->leave_clock();
        }
        lb_strv_extend(&arguments, argv + 1);
        execv(real.text, arguments.items);
    }
    lb_log("cannot run gdb from PATH; apt install gdb");
    _exit(LB_EXIT_NOT_FOUND);
}

/* The guest's ranks find each other's records in shared files. */
static bool is_on_one_machine(const char *cluster, const lb_guest_launcher *guest, lb_error *error)
{
    lb_machines machines = {0};
    bool is_one =
        !cluster ||
        (lb_machines_load(lb_state_path(cluster, LB_STATE_MACHINES).text, NULL, &machines, error) &&
         lb_machines_require_one(&machines, lb_sprintf("a job of %s", guest->name).text, error));
    lb_machines_clear(&machines);
    return is_one;
}

/* Returns if the job is not the guest's. Where that is not installed, no program is looked at. */
static void offer_to_guest(const char *program, char **arguments)
{
    const lb_guest_launcher *guest = lb_launcher_guest();
    bool is_its_own = is_listed(guest->commands, program);
    lb_path real;
    bool is_installed = find_real(guest->program, &real);
    if (!is_its_own && !(is_installed && guest->is_named_in(arguments)))
        return;
    lb_error error;
    if (!is_installed) {
        lb_fail(&error, "cannot run %s's %s from PATH; %s", guest->name, guest->program,
                guest->cure);
        refuse(&error, LB_EXIT_NOT_FOUND);
    }
    const char *cluster = getenv(LB_CLUSTER_VARIABLE);
    if (is_on_one_machine(cluster, guest, &error))
        guest->start_job(cluster, real.text, is_its_own, arguments, &error);
    refuse(&error, LB_EXIT_OWN_FAILURE);
}

void lb_wrapper_main(const char *program, char **argv)
{
    if (strcmp(program, GDB) == 0)
        become_gdb(argv);
    warn_of_private_folder();
    offer_to_guest(program, argv + 1);
    const lb_mpi_launcher *launcher = lb_launcher_in_use();
    lb_error error;
    lb_path real;
    if (find_real(program, &real)) {
        launcher->prepare_command(getenv(LB_CLUSTER_VARIABLE), argv + 1);
        argv[0] = (char *)program; /* A launcher may take a path here for its own prefix. */
        execv(real.text, argv);
    }
    lb_fail(&error, "cannot run %s's %s from PATH; `lambdabed doctor` names the cure",
            launcher->name, program);
    refuse(&error, LB_EXIT_NOT_FOUND);
}
