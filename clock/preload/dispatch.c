#include "clock/preload/dispatch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "clock/preload/clocks.h"
#include "clock/preload/descriptors.h"
#include "clock/preload/futexes.h"
#include "clock/preload/meter.h"
#include "clock/preload/polls.h"
#include "clock/preload/ports.h"
#include "clock/preload/processes.h"
#include "clock/preload/signals.h"
#include "clock/preload/sockets.h"
#include "clock/preload/spins.h"
#include "clock/preload/timers.h"
#include "clock/preload/transfers.h"
#include "clock/preload/waits.h"

#define SYS_USER_DISPATCH 2 /* si_code */

static lb_time trap_cost;

/* For calls that change nothing that another process could see. */
static long on_private(const lb_call *call)
{
    return lb_pass_on_charged(call);
}

/* For every call that the table does not name. */
static long on_visible(const lb_call *call)
{
    lb_take_turn();
    lb_note_activity();
    return lb_pass_on_charged(call);
}

/* The kernel's time for sockets and their like is not charged. */
static long on_plumbing(const lb_call *call)
{
    lb_take_turn_to_read();
    lb_note_activity();
    return lb_pass_on(call, true);
}

static long on_shutdown(const lb_call *call)
{
    lb_take_turn();
    return on_plumbing(call);
}

static long on_open(const lb_call *call)
{
    long flags = call->arguments[call->number == SYS_open ? 1 : 2].value;
    return flags & (O_CREAT | O_TRUNC) ? on_visible(call) : on_private(call);
}

static long on_close(const lb_call *call)
{
    lb_note_activity();
    return lb_close_descriptor((int)call->arguments[0].value);
}

/* The timekeeper does not learn of the signals that the kernel sends when input arrives. */
static void note_signal_driven_io(void)
{
    lb_note_escape(lb_process.name, "uses signal-driven I/O, which the clock cannot follow; have "
                                    "it wait with poll or epoll");
}

/* SIGKILL only ties a process's life to its peer's, and no program can time that signal. */
static void note_asynchronous_mode(int fd)
{
    if (lb_syscall(SYS_fcntl, fd, F_GETSIG) != SIGKILL)
        note_signal_driven_io();
}

static long on_ioctl(const lb_call *call)
{
    long result = on_plumbing(call);
    if (result == 0 && (uint32_t)call->arguments[1].value == FIOASYNC &&
        *(const int *)call->arguments[2].pointer)
        note_asynchronous_mode((int)call->arguments[0].value);
    return result;
}

static long on_queue_notify(const lb_call *call)
{
    const struct sigevent *event = call->arguments[1].pointer;
    long result = on_visible(call);
    if (result == 0 && event && event->sigev_notify == SIGEV_SIGNAL)
        note_signal_driven_io();
    return result;
}

static long on_fcntl(const lb_call *call)
{
    int command = (int)call->arguments[1].value;
    if (command == F_SETFL && call->arguments[2].value & O_ASYNC)
        note_asynchronous_mode((int)call->arguments[0].value);
    return (command == F_DUPFD || command == F_DUPFD_CLOEXEC ? lb_on_duplicate : lb_on_lock)(call);
}

static long on_yield(const lb_call *call)
{
    (void)call;
    if (lb_process.has_foreign_threads)
        lb_syscall(SYS_sched_yield);
    if (lb_process.role == LB_ROLE_LAUNCHER)
        lb_block(&(lb_blocking){.deadline = lb_thread_now() + LB_MICROSECOND});
    else
        lb_note_missed_poll();
    return 0;
}

/* The C library then uses the older call, whose arguments are in registers. */
static long on_unsupported(const lb_call *call)
{
    (void)call;
    return -ENOSYS;
}

/* What a ring does after it has been handed its requests is beyond the library's sight. */
static long on_io_uring(const lb_call *call)
{
    lb_note_escape(lb_process.name, "uses io_uring, which the clock cannot follow");
    return on_visible(call);
}

static long (*const handlers[])(const lb_call *call) = {
    [SYS_read] = lb_on_read_or_write,
    [SYS_readv] = lb_on_read_or_write,
    [SYS_preadv2] = lb_on_read_or_write,
    [SYS_write] = lb_on_read_or_write,
    [SYS_writev] = lb_on_read_or_write,
    [SYS_pwritev2] = lb_on_read_or_write,
    [SYS_pread64] = lb_on_file_transfer,
    [SYS_preadv] = lb_on_file_transfer,
    [SYS_pwrite64] = lb_on_file_transfer,
    [SYS_pwritev] = lb_on_file_transfer,
    [SYS_copy_file_range] = lb_on_file_transfer,
    [SYS_process_vm_readv] = lb_on_file_transfer,
    [SYS_process_vm_writev] = lb_on_file_transfer,
    [SYS_sendfile] = lb_on_sendfile,
    [SYS_splice] = lb_on_splice,
    [SYS_tee] = lb_on_splice,
    [SYS_mq_timedsend] = lb_on_queue_transfer,
    [SYS_mq_timedreceive] = lb_on_queue_transfer,
    [SYS_mq_notify] = on_queue_notify,

    [SYS_sendto] = lb_on_socket_transfer,
    [SYS_sendmsg] = lb_on_socket_transfer,
    [SYS_recvfrom] = lb_on_socket_transfer,
    [SYS_recvmsg] = lb_on_socket_transfer,
    [SYS_sendmmsg] = lb_on_many_messages,
    [SYS_recvmmsg] = lb_on_many_messages,
    [SYS_connect] = lb_on_connect,
    [SYS_accept] = lb_on_accept,
    [SYS_accept4] = lb_on_accept,
    [SYS_getsockopt] = lb_on_get_option,
    [SYS_setsockopt] = lb_on_set_option,
    [SYS_shutdown] = on_shutdown,
    [SYS_socket] = on_plumbing,
    [SYS_bind] = lb_on_bind,
    [SYS_listen] = lb_on_listen,
    [SYS_epoll_ctl] = on_plumbing,
    [SYS_ioctl] = on_ioctl,

    [SYS_poll] = lb_on_poll,
    [SYS_ppoll] = lb_on_poll,
    [SYS_select] = lb_on_select,
    [SYS_pselect6] = lb_on_select,
    [SYS_epoll_wait] = lb_on_epoll_wait,
    [SYS_epoll_pwait] = lb_on_epoll_wait,
    [SYS_epoll_pwait2] = lb_on_epoll_wait,
    [SYS_sched_yield] = on_yield,
    [SYS_io_uring_setup] = on_io_uring,

    [SYS_open] = on_open,
    [SYS_openat] = on_open,
    [SYS_close] = on_close,
    [SYS_close_range] = lb_on_close_range,
    [SYS_dup] = lb_on_duplicate,
    [SYS_dup2] = lb_on_duplicate,
    [SYS_dup3] = lb_on_duplicate,

    [SYS_futex] = lb_on_futex,
    [SYS_flock] = lb_on_lock,
    [SYS_fcntl] = on_fcntl,
    [SYS_semop] = lb_on_lock,
    [SYS_semtimedop] = lb_on_lock,
    [SYS_msgsnd] = lb_on_lock,
    [SYS_msgrcv] = lb_on_lock,

    [SYS_clock_gettime] = lb_on_clock,
    [SYS_gettimeofday] = lb_on_clock,
    [SYS_time] = lb_on_clock,
    [SYS_times] = lb_on_usage,
    [SYS_getrusage] = lb_on_usage,
    [SYS_nanosleep] = lb_on_sleep,
    [SYS_clock_nanosleep] = lb_on_sleep,
    [SYS_alarm] = lb_on_alarm,
    [SYS_setitimer] = lb_on_interval_timer,
    [SYS_getitimer] = lb_on_interval_timer,
    [SYS_timer_create] = lb_on_timer_create,
    [SYS_timer_settime] = lb_on_timer,
    [SYS_timer_gettime] = lb_on_timer,
    [SYS_timer_getoverrun] = lb_on_timer,
    [SYS_timer_delete] = lb_on_timer,
    [SYS_timerfd_create] = lb_on_timerfd_create,
    [SYS_timerfd_settime] = lb_on_timer,
    [SYS_timerfd_gettime] = lb_on_timer,

    [SYS_rt_sigaction] = lb_on_action,
    [SYS_rt_sigprocmask] = lb_on_mask,
    [SYS_sigaltstack] = lb_on_alternate_stack,
    [SYS_pause] = lb_on_suspend,
    [SYS_rt_sigsuspend] = lb_on_suspend,
    [SYS_rt_sigtimedwait] = lb_on_timed_wait,
    [SYS_signalfd] = lb_on_signalfd,
    [SYS_signalfd4] = lb_on_signalfd,
    [SYS_kill] = lb_on_kill,
    [SYS_tkill] = lb_on_kill,
    [SYS_tgkill] = lb_on_kill,
    [SYS_rt_sigqueueinfo] = lb_on_kill,
    [SYS_rt_tgsigqueueinfo] = lb_on_kill,
    [SYS_pidfd_send_signal] = lb_on_kill,

    [SYS_clone] = lb_on_clone,
    [SYS_fork] = lb_on_clone,
    [SYS_vfork] = lb_on_clone,
    [SYS_clone3] = on_unsupported,
    [SYS_execve] = lb_on_exec,
    [SYS_execveat] = lb_on_exec,
    [SYS_exit] = lb_on_exit,
    [SYS_exit_group] = lb_on_exit,
    [SYS_wait4] = lb_on_wait,
    [SYS_waitid] = lb_on_wait,
    [SYS_sched_getaffinity] = lb_on_affinity,
    [SYS_sched_setaffinity] = lb_on_affinity,

    [SYS_mmap] = on_private,
    [SYS_munmap] = on_private,
    [SYS_mremap] = on_private,
    [SYS_mprotect] = on_private,
    [SYS_madvise] = on_private,
    [SYS_brk] = on_private,
    [SYS_stat] = on_private,
    [SYS_lstat] = on_private,
    [SYS_fstat] = on_private,
    [SYS_newfstatat] = on_private,
    [SYS_statx] = on_private,
    [SYS_statfs] = on_private,
    [SYS_access] = on_private,
    [SYS_faccessat] = on_private,
    [SYS_faccessat2] = on_private,
    [SYS_readlink] = on_private,
    [SYS_getdents64] = on_private,
    [SYS_getcwd] = on_private,
    [SYS_lseek] = on_private,
    [SYS_getpid] = on_private,
    [SYS_getppid] = on_private,
    [SYS_gettid] = on_private,
    [SYS_getuid] = on_private,
    [SYS_geteuid] = on_private,
    [SYS_getgid] = on_private,
    [SYS_getegid] = on_private,
    [SYS_getsockname] = on_private,
    [SYS_getpeername] = on_private,
    [SYS_getrandom] = on_private,
    [SYS_uname] = on_private,
    [SYS_sysinfo] = on_private,
    [SYS_prlimit64] = on_private,
    [SYS_set_robust_list] = on_private,
    [SYS_rseq] = on_private,
    [SYS_clock_getres] = on_private,
};

/* Calls nest when a signal's handler runs during a wait. */
long lb_dispatch(const lb_call *call)
{
    unsigned long number = (unsigned long)call->number;
    const lb_call *outer = lb_self.call;
    uint64_t outer_serial = lb_self.call_serial;
    lb_self.call = call;
    lb_self.call_serial = ++lb_self.calls;
    lb_note_call();
    bool is_named = number < sizeof handlers / sizeof *handlers && handlers[number];
    long result = (is_named ? handlers[number] : on_visible)(call);
    lb_self.call = outer;
    lb_self.call_serial = outer_serial;
    return result;
}

void lb_on_system_call(int number, siginfo_t *information, void *context)
{
    lb_call call = lb_call_of(context);
    int cause = errno;
    if (information->si_code != SYS_USER_DISPATCH) {
        lb_signals_pass_reserved(number, information, context);
    } else if (call.number == SYS_rt_sigreturn) {
        lb_call_redo_signal_return(&call);
    } else if (lb_self.lent) {
        lb_self.selector = SYSCALL_DISPATCH_FILTER_ALLOW;
        lb_call_return(&call, lb_on_call_after_vfork(&call));
        lb_self.selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    } else if (lb_enter(trap_cost)) {
        lb_call_return(&call, lb_dispatch(&call));
        lb_leave();
    } else {
        lb_call_return(&call, lb_call_make(&call));
    }
    errno = cause;
}

void lb_dispatch_calibrate(void)
{
    lb_time min = LB_NEVER;
    double speed = lb_process.speed;
    lb_process.speed = 0;
    lb_leave();
    for (int i = 0; i < 8 && speed > 0; i++) {
        lb_real_time began = lb_real_now();
        lb_syscall(SYS_getppid);
        lb_real_time between = lb_real_now();
        getppid();
        lb_time cost = lb_real_since(between) - lb_real_between(began, between);
        min = i ? MIN(min, cost) : min;
        trap_cost = MAX(min, 0);
    }
    lb_enter(0);
    lb_process.speed = speed;
}
