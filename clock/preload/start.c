/* Puts a process on the clock. This runs before any other library's constructor, since those start
 * threads and count processors, and so before the C library knows the environment. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "clock/preload/clocks.h"
#include "clock/preload/descriptors.h"
#include "clock/preload/dispatch.h"
#include "clock/preload/exec.h"
#include "clock/preload/fast_wrappers.h"
#include "clock/preload/locks.h"
#include "clock/preload/meter.h"
#include "clock/preload/openmp.h"
#include "clock/preload/processes.h"
#include "clock/preload/signals.h"
#include "clock/preload/spool.h"
#include "clock/preload/timers.h"
#include "clock/preload/turns.h"

/* AddressSanitizer would otherwise refuse to start behind a preloaded library. */
const char *__asan_default_options(void);            // NOLINT(bugprone-reserved-identifier)
LB_EXPORTED const char *__asan_default_options(void) // NOLINT(bugprone-reserved-identifier)
{
    return "verify_asan_link_order=0";
}

static const char *find_variable(char **environment, const char *start)
{
    for (; *environment; environment++)
        if (strncmp(*environment, start, strlen(start)) == 0)
            return *environment;
    return NULL;
}

static bool receive_descriptors(long socket, int *fds)
{
    _Alignas(struct cmsghdr) char notes[CMSG_SPACE(LB_CLOCK_FDS * sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = notes,
                             .msg_controllen = sizeof notes};
    long size = 0;
    while ((size = lb_syscall(SYS_recvmsg, socket, &message, MSG_CMSG_CLOEXEC)) == -EINTR)
        continue;
    const struct cmsghdr *note = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (!note || note->cmsg_len < CMSG_LEN(LB_SPOOL_FD * sizeof(int)))
        return false;
    memcpy(fds, CMSG_DATA(note), note->cmsg_len - CMSG_LEN(0));
    return true;
}

/* Closes the descriptor. NULL on failure. */
static void *map_shared(int fd, size_t size, int protection)
{
    long address = lb_syscall(SYS_mmap, NULL, size, protection, MAP_SHARED, fd, 0);
    lb_syscall(SYS_close, fd);
    void *memory = NULL;
    if (address > 0)
        memcpy(&memory, &address, sizeof address);
    lb_syscall(SYS_madvise, address, size, MADV_DONTDUMP);
    return memory;
}

static bool reach_keeper(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fds[LB_CLOCK_FDS] = {[LB_SPOOL_FD] = -1};
    memcpy(address.sun_path, path, strnlen(path, sizeof address.sun_path - 1));
    long socket = lb_syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    bool reached = lb_syscall(SYS_connect, socket, &address, sizeof address) == 0 &&
                   receive_descriptors(socket, fds);
    lb_syscall(SYS_close, socket);
    if (!reached)
        return false;
    const int writable = PROT_READ | PROT_WRITE;
    lb_process.page = map_shared(fds[LB_PAGE_FD], sizeof *lb_process.page, PROT_READ);
    lb_process.ports = map_shared(fds[LB_PORTS_FD], sizeof *lb_process.ports, writable);
    lb_process.part = map_shared(fds[LB_PART_FD], sizeof *lb_process.part, writable);
    lb_descriptor_hide(fds[LB_DOORBELL_FD], &lb_process.doorbell);
    lb_descriptor_hide(fds[LB_WATCHES_FD], &lb_process.watches);
    bool is_mapped = lb_process.page && lb_process.ports && lb_process.part;
    if (is_mapped)
        lb_spool_prepare(fds[LB_SPOOL_FD]);
    return is_mapped;
}

/* The number in the host's name, or -1 on the head node. */
static long host_number(void)
{
    struct utsname names;
    lb_syscall(SYS_uname, &names);
    long number = 0;
    const char *digit = names.nodename + 1;
    for (; *digit >= '0' && *digit <= '9' && number < LB_MAX_SPEEDS; digit++)
        number = 10 * number + *digit - '0';
    return names.nodename[0] == 'h' && digit > names.nodename + 1 && !*digit ? number : -1;
}

static lb_role role_of(char **environment)
{
    char path[PATH_MAX] = "";
    lb_syscall(SYS_readlink, "/proc/self/exe", path, sizeof path - 1);
    if (find_variable(environment, LB_DAEMON_VARIABLE "="))
        return LB_ROLE_DAEMON;
    lb_process.starts_ranks = lb_is_mpi_launcher(basename(path));
    return lb_process.starts_ranks || find_variable(environment, LB_LAUNCHING_VARIABLE "=")
               ? LB_ROLE_LAUNCHER
               : LB_ROLE_PROGRAM;
}

static uint32_t local_rank_of(char **environment)
{
    const char *variable = NULL;
    for (const char *const *start = lb_local_rank_variables; *start && !variable; start++)
        variable = find_variable(environment, *start);
    if (!variable)
        return 0;
    uint32_t rank = 0;
    for (const char *digit = strchr(variable, '=') + 1; *digit; digit++)
        rank = 10 * rank + (uint32_t)(*digit - '0');
    return rank + 1;
}

/* The one that the process had before its exec, or NULL if that was outside the clock. */
static lb_thread_slot *find_slot(void)
{
    lb_clock_part *part = lb_process.part;
    for (lb_thread_slot *slot = part->slots; slot < part->slots + lb_part_slots_used(part); slot++)
        if (slot->process == lb_process.id && slot->is_replacing &&
            slot->state != LB_SLOT_STATE_FREE)
            return slot;
    return NULL;
}

static lb_thread_slot *new_slot(void)
{
    lb_self.is_inside = true;
    bool is_go = lb_program_kind_of("/proc/self/exe") == LB_PROGRAM_GO;
    lb_self.is_inside = false;
    lb_thread_slot *slot = is_go ? NULL : lb_claim_slot();
    if (slot)
        slot->parent = (pid_t)lb_syscall(SYS_getppid);
    else
        lb_note_escape(lb_process.name, is_go ? lb_program_escape(LB_PROGRAM_GO)
                                              : "found the clock's table of threads full");
    return slot;
}

static void join(void)
{
    lb_thread_slot *slot = find_slot();
    if (!slot && !(slot = new_slot()))
        return;
    lb_clocks_prepare();
    lb_turns_prepare();
    lb_signals_prepare(lb_on_system_call);
    slot->notices |= LB_NOTICE_REPLACED;
    lb_announce(slot, lb_process.id, lb_process.id);
    bool is_dispatched = lb_adopt_slot(slot);
    slot->is_replacing = false;
    lb_timers_restore_alarm();
    if (!is_dispatched) {
        lb_note_escape(lb_process.name, "was refused syscall user dispatch, as under Valgrind");
        lb_exit_clock((lb_futex_wake){0});
    }
    lb_dispatch_calibrate();
    lb_leave();
}

__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
    lb_meter_prepare();
    lb_fast_wrappers_prepare();
    lb_locks_prepare();
    lb_openmp_prepare();
    const char *variable = find_variable(environment, LB_CLOCK_VARIABLE "=");
    long host = variable ? host_number() : -1;
    lb_process.role = variable ? role_of(environment) : LB_ROLE_PROGRAM;
    /* On the head node, users' commands keep real time. */
    if ((host < 0 && lb_process.role == LB_ROLE_PROGRAM) ||
        !reach_keeper(variable + strlen(LB_CLOCK_VARIABLE "=")) ||
        host >= MIN(lb_process.page->host_count, LB_MAX_SPEEDS))
        return;
    const lb_clock_page *page = lb_process.page;
    Dl_info library;
    dladdr(&lb_process, &library);
    lb_processes_prepare(variable, library.dli_fname);
    lb_process.id = (pid_t)lb_syscall(SYS_getpid);
    lb_process.name = argc ? argv[0] : "a program";
    lb_process.local_rank = local_rank_of(environment);
    lb_process.program_threads = 1;
    lb_process.speed = lb_process.role == LB_ROLE_PROGRAM ? page->speeds[host] : 0;
    lb_process.domain =
        host >= 0 ? (uint32_t)host
                  : page->host_count +
                        (lb_process.role == LB_ROLE_DAEMON ? LB_DOMAIN_HEAD : LB_DOMAIN_LAUNCHER);
    if (lb_process.starts_ranks) /* Its threads take turns, and need no heaps of their own. */
        mallopt(M_ARENA_MAX, 1);
    join();
}
