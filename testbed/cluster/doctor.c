#include "testbed/cluster/doctor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/capabilities.h"
#include "common/child.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"
#include "common/text.h"
#include "mpi-plugin/launch/launcher.h"
#include "testbed/cluster/cluster.h"
#include "testbed/cluster/datapath.h"
#include "testbed/init/isolation.h"

#define REINSTALL "install lambdabed again, with `make install`"
#define CLOCK_CURE                                                                                 \
    "run clusters on x86-64 with Linux 5.11 or later, outside gVisor and Valgrind; the plugin "    \
    "alone (`make install-plugin`) works here too"
#define WITH_LINK "ip link add name one type veth peer name two && ip link set one up && "

enum {
    TIMEOUT_SECONDS = 30,
    POLL_MILLISECONDS = 20,
};

typedef enum {
    PLAIN,
    OPTIONAL, /* Clusters run without it. */
    ACCESS,   /* to namespaces or devices; its failure reads "CAUSE; CURE" */
    ISOLATED, /* It runs as PID 1 of new namespaces, and needs all access. */
    WHOLE,    /* It needs all those before it. */
    CLASS,    /* The same, and root. Other clusters run without it. It fails as ACCESS does. */
} requirement_kind;

typedef struct {
    const char *name;
    /* For sh, with the installed tree's private folder as $1, and the user's PATH as $2. Its last
     * line of output is the detail. */
    const char *script;
    const char *cure;
    requirement_kind kind;
    bool (*test)(lb_error *detail); /* instead of a script */
} requirement;

typedef struct {
    lb_diagnosis diagnosis;
    bool has_access;
} examination;

const char *const lb_doctor_result_names[] = {[LB_DOCTOR_OK] = "ok",
                                              [LB_DOCTOR_FAILED] = "failed",
                                              [LB_DOCTOR_SKIPPED] = "skipped",
                                              [LB_DOCTOR_MISSING] = "missing",
                                              NULL};

static const lb_record_type finding_type = LB_RECORD_TYPE(
    lb_doctor_finding, LB_FIELD(lb_doctor_finding, name),
    LB_FIELD(lb_doctor_finding, result, .names = lb_doctor_result_names),
    LB_FIELD(lb_doctor_finding, detail), LB_FIELD(lb_doctor_finding, cure, .nullable = true));

const lb_record_type lb_diagnosis_type = LB_RECORD_TYPE(
    lb_diagnosis, LB_FIELD(lb_diagnosis, ok),
    LB_LIST_FIELD(lb_diagnosis, findings, finding_count, .key = "checks", .type = &finding_type));

static bool try_clock(lb_error *detail)
{
    struct utsname machine;
    uname(&machine);
    if (strcmp(machine.machine, "x86_64") != 0)
        return lb_fail(detail, "the clock library is for x86-64 only, and this processor is %s",
                       machine.machine);
    *detail->text = '\0';
    /* A kernel that knows the request gets as far as its bad address, and changes nothing. */
    prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, -1L);
    return errno == EFAULT || lb_fail(detail, "this kernel has no syscall user dispatch");
}

bool lb_doctor_require_clock(lb_error *error)
{
    return try_clock(error) || lb_fail(error, "%s; " CLOCK_CURE, error->text);
}

/* `words` are a verb that ends in a launcher's command line, but for the program. */
static bool try_job(char *const *words, lb_error *detail)
{
    lb_strv arguments = {0};
    lb_strv_extend(&arguments, words);
    lb_strv_extend(&arguments,
                   (char *[]){"lambdabed-pingpong", "--size=8", "--iterations=1", NULL});
    lb_child_result result;
    bool ran = lb_child_run(&arguments, &result, detail);
    if (ran && result.status == 0)
        lb_fail(detail, "a job has run on two hosts");
    else if (ran)
        lb_printable(result.errors + strspn(result.errors, "-\n"), detail->text,
                     sizeof detail->text);
    ran = ran && result.status == 0;
    lb_child_clear(&result);
    lb_strv_clear(&arguments);
    return ran;
}

static bool try_cluster(lb_error *detail)
{
    return try_job((char *[]){"run", "star-2", "--strict", "--timeout=120", "--", "mpirun", NULL},
                   detail);
}

/* False if `up` has ended instead. It is left to be waited for. */
static bool await_cluster(const char *name, pid_t up)
{
    for (siginfo_t ended = {0}; !ended.si_pid; poll(NULL, 0, POLL_MILLISECONDS)) {
        lb_cluster cluster;
        bool is_up = lb_cluster_open(&cluster, name, &(lb_error){0});
        lb_cluster_close(&cluster);
        if (is_up || waitid(P_PID, (id_t)up, &ended, WEXITED | WNOHANG | WNOWAIT) < 0)
            return is_up;
    }
    return false;
}

/* Lines of progress may come before it. */
static void take_last_message(const char *errors, lb_error *detail)
{
    const char prefix[] = "lambdabed: ";
    for (const char *next = errors; (next = strstr(next, prefix)); next += strlen(prefix))
        if (next == errors || next[-1] == '\n')
            errors = next + strlen(prefix);
    char *message = lb_strdup(errors);
    message[strcspn(message, "\n")] = '\0';
    lb_printable(message, detail->text, sizeof detail->text);
    free(message);
}

/* The class is open only to root's group. In the foreground, it ends with this process. */
static bool try_class(lb_error *detail)
{
    lb_text name = lb_sprintf("doctor-%llx", (unsigned long long)lb_now());
    lb_strv arguments = {0};
    lb_strv_extend(&arguments, (char *[]){"up", "star-2", "--group=0", "--strict", "--foreground",
                                          "--name", name.text, NULL});
    lb_child up;
    bool begun = lb_child_begin(&arguments, NULL, NULL, &up, detail);
    lb_strv_clear(&arguments);
    if (!begun)
        return false;
    bool is_up = await_cluster(name.text, up.pid);
    bool ran = is_up && try_job((char *[]){"submit", "--name", name.text, "--timeout=120", "-n",
                                           "2", "--", NULL},
                                detail);
    kill(up.pid, SIGTERM);
    lb_child_result result = lb_child_end(&up, lb_child_wait(up.pid));
    if (!is_up)
        take_last_message(result.errors, detail);
    lb_child_clear(&result);
    return ran || lb_fail(detail, "this machine can run clusters, but no class: %s", detail->text);
}

static noreturn void run_script(const requirement *one, int output)
{
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    const char *path = getenv("PATH");
    char *users_path = lb_strdup(path ? path : LB_SYSTEM_PATH);
    setenv("PATH", LB_SYSTEM_PATH, true);
    alarm(TIMEOUT_SECONDS);
    lb_execute((char *[]){"/bin/sh", "-c", (char *)one->script, "sh",
                          lb_installed(LB_PRIVATE_DIR).text, users_path, NULL});
}

static bool passes(const requirement *one, lb_error *detail)
{
    int output = memfd_create("output", MFD_CLOEXEC);
    lb_fail(detail, "cannot start a process");
    lb_user user;
    bool isolated = one->kind == ACCESS || one->kind == ISOLATED;
    bool rootless = lb_user_calling(&user, detail) && lb_is_rootless(user);
    pid_t pid = isolated ? lb_fork_isolated(rootless, detail) : fork();
    if (pid == 0 && isolated && !lb_isolate(rootless, user, detail)) {
        dprintf(output, "%s\n", detail->text);
        _exit(LB_EXIT_OWN_FAILURE);
    }
    if (pid == 0)
        run_script(one, output);
    int status = -1;
    if (pid > 0 && waitpid(pid, &status, 0) == pid) {
        char *last_line = lb_file_tail(lb_path_of("/proc/self/fd/%d", output).text, 1);
        lb_printable(last_line, detail->text, sizeof detail->text);
        free(last_line);
    }
    lb_close(&output);
    return status == 0;
}

static lb_doctor_result result_of(const requirement *one, examination *self, lb_error *detail)
{
    if ((one->kind == ISOLATED && !self->has_access) ||
        ((one->kind == WHOLE || one->kind == CLASS) && !self->diagnosis.ok)) {
        lb_fail(detail, "needs what has failed; mend that, and run `lambdabed doctor` again");
        return LB_DOCTOR_SKIPPED;
    }
    if (one->kind == CLASS && (geteuid() != 0 || !lb_is_privileged())) {
        lb_fail(detail, "only the machine's root can start one; to test that too, run `sudo "
                        "lambdabed doctor` outside any container");
        return LB_DOCTOR_SKIPPED;
    }
    if (one->test ? one->test(detail) : passes(one, detail))
        return LB_DOCTOR_OK;
    if (one->kind == OPTIONAL || one->kind == CLASS)
        return LB_DOCTOR_MISSING;
    self->diagnosis.ok = false;
    self->has_access &= one->kind != ACCESS;
    return LB_DOCTOR_FAILED;
}

static void examine(const requirement *one, examination *self)
{
    lb_diagnosis *diagnosis = &self->diagnosis;
    lb_error detail = {0};
    lb_doctor_result result = result_of(one, self, &detail);
    const char *cure = result == LB_DOCTOR_OK ? NULL : one->cure;
    bool may_name_cure = one->kind == ACCESS || one->kind == CLASS || result == LB_DOCTOR_SKIPPED;
    char *own_cure = may_name_cure ? strstr(detail.text, "; ") : NULL;
    if (own_cure) {
        *own_cure = '\0';
        cure = own_cure + strlen("; ");
    }
    diagnosis->findings =
        lb_grown(diagnosis->findings, diagnosis->finding_count, sizeof *diagnosis->findings);
    diagnosis->findings[diagnosis->finding_count++] = (lb_doctor_finding){
        lb_strdup(one->name), result, lb_strdup(detail.text), cure ? lb_strdup(cure) : NULL};
}

lb_diagnosis lb_doctor_diagnose(void)
{
    const lb_mpi_launcher *launcher = lb_launcher_in_use();
    const requirement requirements[] = {
        {"kernel", "uname -r; printf '5.11\\n%s\\n' \"$(uname -r)\" | sort -CV",
         "use Linux 5.11 or later", PLAIN, NULL},
        {"virtual time", NULL, CLOCK_CURE, PLAIN, try_clock},
        {"tools",
         "for tool in ip tc ifconfig unshare nsenter mount bash stty; do "
         "command -v $tool >/dev/null || { echo \"$tool is missing\"; exit 1; }; done",
         "apt install iproute2 net-tools util-linux mount", PLAIN, NULL},
        {"Open vSwitch",
         "ovsdb-tool -V && ovsdb-server -V && ovs-ofctl -V && ovs-vswitchd -V >/dev/null && "
         "ovs-vswitchd -V | head -n 1",
         "apt install openvswitch-switch", PLAIN, NULL},
        {"Mininet",
         "mnexec -v && " LB_PYTHON
         " -IB -W ignore -c 'import mininet.net; print(mininet.net.VERSION)'",
         "apt install mininet", PLAIN, NULL},
        {launcher->name, launcher->launcher_script, launcher->launcher_cure, PLAIN, NULL},
        {"GDB", "PATH=$2; gdb --version >/dev/null && gdb --version | head -n 1",
         "apt install gdb, for the debugger", OPTIONAL, NULL},
        {"installation",
         "for file in lambdabed-controller lambdabed-timekeeper lambdabed-worker-timekeeper "
         "lambdabed-exec launcher.so python/__main__.py $(test $(uname -m) != x86_64 || echo "
         "clock.so); do "
         "test -r \"$1/$file\" || { echo \"$1/$file is missing\"; exit 1; }; done",
         REINSTALL, PLAIN, NULL},
        {"plugins", launcher->plugins_script, REINSTALL, PLAIN, NULL},
        {"tun device", NULL, NULL, ACCESS, lb_datapath_check_tun},
        {"namespaces", "test $$ = 1 && echo 0 >/proc/sys/net/ipv4/ip_forward",
         "run on the machine itself, or in the container that compose.yaml describes", ACCESS,
         NULL},
        {"links",
         WITH_LINK "ip link add name three type bridge && ip tuntap add name four mode tap",
         "have root run `modprobe -a veth bridge tun`", ISOLATED, NULL},
        {"routing",
         WITH_LINK "ip route add 10.0.0.0/16 dev one table 9 congctl reno && "
                   "ip rule add from 10.0.0.1 table 9",
         "use a kernel with CONFIG_IP_MULTIPLE_TABLES", ISOLATED, NULL},
        {"cluster", NULL,
         "do what that message says; `lambdabed run star-2 -- mpirun lambdabed-pingpong` repeats "
         "the test",
         WHOLE, try_cluster},
        {"class", NULL,
         "mend that; `sudo lambdabed up star-2 --name trial --group root` starts such a class",
         CLASS, try_class},
    };
    examination self = {.diagnosis.ok = true, .has_access = true};
    for (size_t i = 0; i < LB_COUNT(requirements); i++)
        examine(&requirements[i], &self);
    return self.diagnosis;
}
