#include "testbed/cluster/doctor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"
#include "mpi-plugin/launch/launcher.h"
#include "testbed/init/isolation.h"

#define REINSTALL "install lambdabed again, with `make install`"
#define CLOCK_CURE                                                                                 \
    "run clusters on x86-64 with Linux 5.11 or later, outside gVisor and Valgrind; the plugin "    \
    "alone (`make install-plugin`) works here too"
#define WITH_LINK "ip link add name one type veth peer name two && ip link set one up && "

enum {
    TIMEOUT_SECONDS = 30
};

typedef struct {
    const char *name;
    /* For sh, with the installed tree's private folder as $1, and the user's PATH as $2. Its last
     * line of output is the detail. NULL stands for try_clock(). */
    const char *script;
    const char *cure;
    bool isolated; /* It runs as PID 1 of new namespaces, which needs root. */
} requirement;

const char *const lb_doctor_result_names[] = {
    [LB_DOCTOR_OK] = "ok", [LB_DOCTOR_FAILED] = "failed", [LB_DOCTOR_SKIPPED] = "skipped", NULL};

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

static noreturn void run_script(const requirement *one, int output)
{
    lb_error error;
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    if (one->isolated && !lb_isolate(&error))
        lb_give_up(&error);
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
    pid_t pid = one->isolated ? lb_fork_isolated(detail) : fork();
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

static void examine(const requirement *one, lb_diagnosis *diagnosis)
{
    lb_error detail = {.text = "needs root"};
    lb_doctor_result result = LB_DOCTOR_SKIPPED;
    const char *cure = "run `sudo lambdabed doctor`";
    if (!one->isolated || geteuid() == 0) {
        bool ok = one->script ? passes(one, &detail) : try_clock(&detail);
        result = ok ? LB_DOCTOR_OK : LB_DOCTOR_FAILED;
        cure = ok ? NULL : one->cure;
        diagnosis->ok &= ok;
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
         "use Linux 5.11 or later", false},
        {"virtual time", NULL, CLOCK_CURE, false},
        {"tools",
         "for tool in ip tc ifconfig unshare nsenter mount bash stty; do "
         "command -v $tool >/dev/null || { echo \"$tool is missing\"; exit 1; }; done",
         "apt install iproute2 net-tools util-linux mount", false},
        {"Open vSwitch",
         "ovsdb-tool -V && ovsdb-server -V && ovs-ofctl -V && ovs-vswitchd -V >/dev/null && "
         "ovs-vswitchd -V | head -n 1",
         "apt install openvswitch-switch", false},
        {"Mininet",
         "mnexec -v && " LB_PYTHON
         " -IB -W ignore -c 'import mininet.net; print(mininet.net.VERSION)'",
         "apt install mininet", false},
        {launcher->name, launcher->launcher_script, launcher->launcher_cure, false},
        {"GDB", "PATH=$2; gdb --version >/dev/null && gdb --version | head -n 1", "apt install gdb",
         false},
        {"installation",
         "for file in lambdabed-controller lambdabed-timekeeper lambdabed-exec launcher.so "
         "python/__main__.py $(test $(uname -m) != x86_64 || echo clock.so); do "
         "test -r \"$1/$file\" || { echo \"$1/$file is missing\"; exit 1; }; done",
         REINSTALL, false},
        {"plugins", launcher->plugins_script, REINSTALL, false},
        {"tun device", "ls /dev/net/tun >/dev/null && test -c /dev/net/tun",
         "modprobe tun; give a container the device /dev/net/tun", false},
        {"namespaces", "test $$ = 1 && echo 0 >/proc/sys/net/ipv4/ip_forward",
         "run as root on the machine itself, or in the container that compose.yaml describes",
         true},
        {"links",
         WITH_LINK "ip link add name three type bridge && ip tuntap add name four mode tap",
         "modprobe -a veth bridge tun; give a container NET_ADMIN and /dev/net/tun", true},
        {"routing",
         WITH_LINK "ip route add 10.0.0.0/16 dev one table 9 congctl reno && "
                   "ip rule add from 10.0.0.1 table 9",
         "use a kernel with CONFIG_IP_MULTIPLE_TABLES", true},
    };
    lb_diagnosis diagnosis = {.ok = true};
    for (size_t i = 0; i < LB_COUNT(requirements); i++)
        examine(&requirements[i], &diagnosis);
    return diagnosis;
}
