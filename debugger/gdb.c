#include "debugger/gdb.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"

#define INTERRUPT_AFTER_MS 1000

static const char *const settings[] = {
    "set mi-async on", "set non-stop on", "set sysroot /", /* Hosts share their files. */
    "set debug-file-directory /none", /* The C library's would double the time to attach. */
    "set debuginfod enabled off", "set width unlimited", "set confirm off",
    /* GDB 13 fails an assertion if a rank is killed while it detaches. That does no harm, but it
     * would leave its core in the user's folder, whatever the limit on cores. */
    "maintenance set internal-error corefile no", "skip -rfunction ^lambdabed_",
    "skip -gfile clock/preload/*", "skip -gfile mpi-plugin/calls/*",
    "handle all nostop noprint pass", "handle SIGSEGV SIGBUS SIGFPE SIGILL SIGABRT stop print",
    "handle SIGSTOP nopass", /* The scheduler may have sent one before the attaching. */
};

/* If the debugger dies, GDB sees the end of its input, and takes its breakpoints out. */
static _Noreturn void become_gdb(int socket, int lifeline)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    const char *argv[4 + 2 * LB_COUNT(settings) + 1] = {"gdb", "--nx", "--quiet",
                                                        "--interpreter=mi3"};
    for (size_t i = 0; i < LB_COUNT(settings); i++) {
        argv[4 + 2 * i] = "-iex";
        argv[5 + 2 * i] = settings[i];
    }
    if (dup2(socket, STDIN_FILENO) >= 0 && dup2(socket, STDOUT_FILENO) >= 0 &&
        fcntl(lifeline, F_SETFD, 0) == 0)
        execvp(argv[0], (char **)argv);
    _exit(1);
}

bool lb_gdb_start(lb_gdb *gdb, int lifeline, pid_t process, lb_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 || (gdb->pid = fork()) < 0)
        return lb_fail(error, "cannot start GDB: %s", strerror(errno));
    if (gdb->pid == 0)
        become_gdb(ends[1], lifeline);
    close(ends[1]);
    gdb->output = (lb_lines){.fd = ends[0]};
    if (process)
        dprintf(ends[0], "-target-attach %d\n", process);
    else
        dprintf(ends[0], "-gdb-show non-stop\n");
    return true;
}

void lb_gdb_end(lb_gdb *gdb)
{
    if (gdb->pid <= 0)
        return;
    shutdown(gdb->output.fd, SHUT_WR);
    while (!gdb->output.ended)
        lb_lines_fill(&gdb->output);
    waitpid(gdb->pid, NULL, 0);
    close(gdb->output.fd);
    free(gdb->output.text);
    free(gdb->console);
}

/* Takes the lines that have come, and a command's result among them. Returns whether that is
 * complete: after "^running", GDB says which threads run, up to the next prompt. */
static bool take_records(lb_gdb *gdb, lb_mi_record **result)
{
    bool complete = false;
    for (char *line = NULL; (line = lb_lines_take(&gdb->output)); free(line)) {
        lb_mi_record *record = lb_mi_parse(line);
        complete |= *result && *line == '(';
        if (record && *line == '^' && !*result) {
            *result = record;
            record = NULL;
            complete = strcmp(line, "^running") != 0;
        } else if (record && record->text && *line == '~' && !*result) {
            char *more = lb_format("%s%s", gdb->console ? gdb->console : "", record->text);
            free(gdb->console);
            gdb->console = more;
        } else if (record) {
            gdb->on_event(gdb->context, gdb, record);
        }
        lb_mi_free(record);
    }
    return complete;
}

static bool has_died(lb_error *error)
{
    return lb_fail(error, "GDB has died; attach again");
}

bool lb_gdb_listen(lb_gdb *gdb, lb_error *error)
{
    lb_lines_fill(&gdb->output);
    lb_mi_record *stray = NULL;
    take_records(gdb, &stray);
    lb_mi_free(stray);
    return !gdb->output.ended || has_died(error);
}

static lb_mi_record *await_result(lb_gdb *gdb, lb_error *error)
{
    lb_mi_record *result = NULL;
    while (!take_records(gdb, &result) && !gdb->output.ended) {
        if (poll(&(struct pollfd){gdb->output.fd, POLLIN, 0}, 1, INTERRUPT_AFTER_MS) > 0)
            lb_lines_fill(&gdb->output);
        else if (poll(&(struct pollfd){gdb->signals, POLLIN, 0}, 1, 0) > 0)
            kill(gdb->pid, SIGINT);
    }
    if (result && strcmp(result->kind, "^error") != 0)
        return result;
    if (result)
        lb_bad_input(error, "%s", result->message ? result->message : "GDB has refused");
    else
        has_died(error);
    lb_mi_free(result);
    return NULL;
}

bool lb_gdb_await_start(lb_gdb *gdb, lb_error *error)
{
    return lb_gdb_done(await_result(gdb, error)) ||
           lb_fail(error, "%s",
                   gdb->output.ended ? "cannot run gdb from PATH; apt install gdb" : error->text);
}

lb_mi_record *lb_gdb_call(lb_gdb *gdb, lb_error *error, const char *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *command = lb_vformat(format, arguments);
    va_end(arguments);
    char *quoted = text ? lb_mi_quote(text) : lb_strdup("");
    free(gdb->console);
    gdb->console = NULL;
    lb_debug("GDB %d: %s %s", gdb->pid, command, quoted);
    dprintf(gdb->output.fd, "%s %s\n", command, quoted);
    free(command);
    free(quoted);
    return await_result(gdb, error);
}

uint64_t lb_gdb_address_of(lb_gdb *gdb, long thread, const char *symbol)
{
    lb_mi_record *reply =
        lb_gdb_call(gdb, &(lb_error){0}, NULL,
                    "-data-evaluate-expression --thread %ld --language c \"(unsigned long)&%s\"",
                    thread, symbol);
    uint64_t address = reply && reply->value ? strtoull(reply->value, NULL, 0) : 0;
    lb_mi_free(reply);
    return address;
}

/* GDB gives it only in a description: "Thread 0x7f5e (LWP 41)", or "process 41". */
pid_t lb_gdb_kernel_id(lb_gdb *gdb, long thread)
{
    lb_mi_record *info = lb_gdb_call(gdb, &(lb_error){0}, NULL, "-thread-info %ld", thread);
    pid_t id = (pid_t)lb_mi_number(
        info && info->thread_count ? strrchr(info->threads->target_id, ' ') : NULL);
    lb_mi_free(info);
    return id;
}

bool lb_gdb_done(lb_mi_record *result)
{
    bool any = result;
    lb_mi_free(result);
    return any;
}
