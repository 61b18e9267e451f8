/* The library's start in each program, and that program's starting of others. */
#include <alloca.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/dilation.h"
#include "runtime/dilation/account.h"
#include "runtime/dilation/escape.h"
#include "runtime/dilation/interpose.h"
#include "runtime/dilation/polls.h"
#include "runtime/dilation/threads.h"

/* Also set in programs that launch others for the testbed, and are not dilated themselves. */
static lb_page *watching;

static bool is_launcher(void)
{
    return strcmp(program_invocation_short_name, "orted") == 0 ||
           strncmp(program_invocation_short_name, "lambdabed-agent", 15) == 0 ||
           strcmp(program_invocation_short_name, "lambdabed-rank") == 0 ||
           strcmp(program_invocation_short_name, "lambdabed") == 0;
}

/* The head node is no part of the emulated machine. */
__attribute__((constructor)) static void start(void)
{
    struct utsname host;
    const char *path = getenv(LB_PAGE_VARIABLE);
    if (!path || uname(&host) != 0 || host.nodename[0] != 'h')
        return;
    char *end = NULL;
    unsigned long number = strtoul(host.nodename + 1, &end, 10);
    watching = *end ? NULL : lb_page_open(path);
    if (!watching || number >= watching->host_count || is_launcher())
        return;
    lb_dilation_host = &watching->hosts[number];
    lb_dilation_slots = lb_slots_map();
    lb_threads_start();
    lb_dilation_page = watching;
}

static void check(const char *program, char *const *environment)
{
    if (watching)
        lb_escape_check(watching, program, environment);
}

LB_EXPORT int execve(const char *path, char *const argv[], char *const environment[])
{
    check(path, environment);
    return REAL(execve)(path, argv, environment);
}

LB_EXPORT int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

LB_EXPORT int execvpe(const char *file, char *const argv[], char *const environment[])
{
    check(file, environment);
    return REAL(execvpe)(file, argv, environment);
}

LB_EXPORT int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

/* On the stack, for the caller may be the child of a vfork. */
static int execute_list(__typeof__(execve) *execute, const char *program, const char *first,
                        va_list rest, bool has_environment)
{
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char **argv = alloca(count * sizeof *argv);
    for (size_t i = 0; i < count; i++)
        argv[i] = i ? va_arg(rest, char *) : (char *)first;
    return execute(program, argv, has_environment ? va_arg(rest, char **) : environ);
}

#define EXECUTE_LIST(name, execute, has_environment)                                               \
    LB_EXPORT int name(const char *program, const char *first, ...)                                \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = execute_list(execute, program, first, rest, has_environment);                 \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

EXECUTE_LIST(execl, execve, false)
EXECUTE_LIST(execle, execve, true)
EXECUTE_LIST(execlp, execvpe, false)

#define SPAWN(name)                                                                                \
    LB_EXPORT int name(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions, \
                       const posix_spawnattr_t *attributes, char *const argv[],                    \
                       char *const environment[])                                                  \
    {                                                                                              \
        check(program, environment);                                                               \
        return REAL(name)(pid, program, actions, attributes, argv, environment);                   \
    }

SPAWN(posix_spawn)
SPAWN(posix_spawnp)

static bool is_active(void)
{
    return lb_dilation_page;
}

static void set_free_of_charge(bool free_of_charge)
{
    lb_account_tick();
    lb_account_free_of_charge = free_of_charge;
}

static lb_time lateness(void)
{
    lb_account_publish();
    return lb_account_late;
}

LB_EXPORT const lb_dilation_functions lb_dilation_api = {
    is_active,         set_free_of_charge, lb_account_publish, lb_account_waive,
    lb_polls_activity, lb_polls_await,     lateness,
};
