#include "testbed/init/supervisor.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock/page.h"
#include "common/abi/state_folder.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"
#include "testbed/cluster/environment.h"

#define RETRY_PAUSE (10 * LB_MILLISECOND)

enum {
    QUOTED_LINES = 5
};

lb_daemon *lb_supervisor_add(lb_supervisor *supervisor, const char *format, ...)
{
    supervisor->daemons =
        lb_realloc(supervisor->daemons, supervisor->count + 1, sizeof *supervisor->daemons);
    lb_daemon *daemon = &supervisor->daemons[supervisor->count++];
    *daemon = (lb_daemon){0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(daemon->name, sizeof daemon->name, format, arguments);
    va_end(arguments);
    return daemon;
}

const lb_daemon *lb_supervisor_find(const lb_supervisor *supervisor, const char *name)
{
    for (size_t i = 0; i < supervisor->count; i++)
        if (strcmp(supervisor->daemons[i].name, name) == 0)
            return &supervisor->daemons[i];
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
    const int fds[] = {log, log, daemon->fds[0], daemon->fds[1], daemon->fds[2]};
    const int numbers[] = {STDOUT_FILENO, STDERR_FILENO, LB_DAEMON_FIRST_FD, LB_DAEMON_FIRST_FD + 1,
                           LB_DAEMON_FIRST_FD + 2};
    lb_error error;
    dup2(log, STDERR_FILENO);
    if ((daemon->node && !lb_namespaces_enter(daemon->node, &error)) ||
        !lb_place_descriptors(fds, numbers, 2 + daemon->fd_count, &error))
        lb_give_up(&error);
    const char *levels = getenv(LB_LOG_VARIABLE);
    char *kept_levels = levels ? lb_strdup(levels) : NULL;
    clearenv();
    if (kept_levels)
        setenv(LB_LOG_VARIABLE, kept_levels, true);
    free(kept_levels);
    setenv("HOME", lb_state_path(cluster, LB_STATE_PRIVATE).text, true);
    setenv("OVS_RUNDIR", lb_state_path(cluster, LB_STATE_SWITCHES).text, true);
    /* This is for what is typed at Mininet's prompt. */
    lb_enter_environment(cluster, (lb_user){geteuid(), getegid()});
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
        daemon->due = now + RETRY_PAUSE;
        return;
    }
    lb_info("%s has been started as process %d", daemon->name, pid);
    daemon->pid = pid;
    lb_restart_started(&daemon->restart, now);
}

lb_time lb_supervisor_start_due(lb_supervisor *supervisor, lb_time now)
{
    lb_time next = LB_NEVER;
    for (size_t i = 0; i < supervisor->count; i++) {
        lb_daemon *daemon = &supervisor->daemons[i];
        if (!daemon->pid && daemon->due <= now)
            try_to_start(supervisor->cluster, daemon, now);
        if (!daemon->pid && daemon->due < next)
            next = daemon->due;
    }
    return next;
}

const lb_daemon *lb_supervisor_note_exit(lb_supervisor *supervisor, pid_t pid, int wait_status,
                                         lb_error *description)
{
    for (size_t i = 0; i < supervisor->count; i++) {
        lb_daemon *daemon = &supervisor->daemons[i];
        if (daemon->pid != pid)
            continue;
        daemon->pid = 0;
        daemon->due = daemon->once ? LB_NEVER : lb_restart_died(&daemon->restart, lb_now());
        char *last_lines = lb_file_tail(log_of(supervisor->cluster, daemon).text, QUOTED_LINES);
        lb_fail(description, "%s ended with status %d%s%s", daemon->name,
                lb_exit_status(wait_status), *last_lines ? ":\n" : "", last_lines);
        free(last_lines);
        lb_info("%s has ended with status %d, and %s be started again", daemon->name,
                lb_exit_status(wait_status), daemon->due == LB_NEVER ? "will not" : "will");
        return daemon;
    }
    return NULL;
}
