#include "testbed/init/supervisor.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock/page.h"
#include "common/abi/state_folder.h"
#include "common/memory.h"
#include "common/process.h"
#include "testbed/cluster/environment.h"

#define LOOK_AGAIN (10 * LB_MILLISECOND)

enum {
    QUOTED_LINES = 5
};

lb_daemon *lb_daemons_add(lb_daemons *daemons, const char *format, ...)
{
    daemons->all = lb_realloc(daemons->all, daemons->count + 1, sizeof *daemons->all);
    lb_daemon *daemon = &daemons->all[daemons->count++];
    *daemon = (lb_daemon){0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(daemon->name, sizeof daemon->name, format, arguments);
    va_end(arguments);
    return daemon;
}

const lb_daemon *lb_daemons_find(const lb_daemons *daemons, const char *name)
{
    for (size_t i = 0; i < daemons->count; i++)
        if (strcmp(daemons->all[i].name, name) == 0)
            return &daemons->all[i];
    return NULL;
}

static lb_path log_of(const char *cluster, const lb_daemon *daemon)
{
    return lb_path_of("%s/%s.log", lb_state_path(cluster, LB_STATE_LOGS).text, daemon->name);
}

static noreturn void become_daemon(const char *cluster, const lb_daemon *daemon)
{
    lb_start_afresh();
    int log = open(log_of(cluster, daemon).text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    const int fds[] = {log, log, daemon->fds[0], daemon->fds[1]};
    const int numbers[] = {STDOUT_FILENO, STDERR_FILENO, LB_DAEMON_FIRST_FD,
                           LB_DAEMON_FIRST_FD + 1};
    lb_error error;
    dup2(log, STDERR_FILENO);
    if ((daemon->node && !lb_namespaces_enter(daemon->node, &error)) ||
        !lb_place_descriptors(fds, numbers, 2 + daemon->fd_count, &error))
        lb_give_up(&error);
    clearenv();
    setenv("HOME", lb_state_path(cluster, LB_STATE_PRIVATE).text, true);
    setenv("OVS_RUNDIR", lb_state_path(cluster, LB_STATE_SWITCHES).text, true);
    lb_enter_environment(cluster, (lb_user){0}); /* for what is typed at Mininet's prompt */
    if (daemon->is_on_clock)
        setenv(LB_DAEMON_VARIABLE, "1", true);
    else
        unsetenv("LD_PRELOAD");
    lb_execute(daemon->argv.items);
}

static void try_to_start(const char *cluster, lb_daemon *daemon, lb_time now)
{
    bool possible = !daemon->after || access(daemon->after, F_OK) == 0;
    pid_t pid = possible ? fork() : -1;
    if (pid == 0)
        become_daemon(cluster, daemon);
    if (pid < 0) {
        daemon->due = now + LOOK_AGAIN;
        return;
    }
    daemon->pid = pid;
    lb_restart_started(&daemon->restart, now);
}

lb_time lb_daemons_tend(lb_daemons *daemons, lb_time now)
{
    lb_time next = LB_NEVER;
    for (size_t i = 0; i < daemons->count; i++) {
        lb_daemon *daemon = &daemons->all[i];
        if (!daemon->pid && daemon->due <= now)
            try_to_start(daemons->cluster, daemon, now);
        if (!daemon->pid && daemon->due < next)
            next = daemon->due;
    }
    return next;
}

const lb_daemon *lb_daemons_ended(lb_daemons *daemons, pid_t pid, int wait_status,
                                  lb_error *description)
{
    for (size_t i = 0; i < daemons->count; i++) {
        lb_daemon *daemon = &daemons->all[i];
        if (daemon->pid != pid)
            continue;
        daemon->pid = 0;
        daemon->due = daemon->once ? LB_NEVER : lb_restart_died(&daemon->restart, lb_now());
        char *words = lb_file_tail(log_of(daemons->cluster, daemon).text, QUOTED_LINES);
        lb_fail(description, "%s ended with status %d%s%s", daemon->name,
                lb_exit_status(wait_status), *words ? ":\n" : "", words);
        free(words);
        return daemon;
    }
    return NULL;
}
