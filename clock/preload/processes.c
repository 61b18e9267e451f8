#include "clock/preload/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "clock/preload/descriptors.h"
#include "clock/preload/exec.h"
#include "clock/preload/futexes.h"
#include "clock/preload/polls.h"
#include "clock/preload/signals.h"
#include "clock/preload/spool.h"
#include "clock/preload/timers.h"
#include "clock/preload/waits.h"

#define PRELOAD "LD_PRELOAD="
#define ORPHAN_PAUSE (500 * LB_MILLISECOND) /* real; only its own parent is told of a death */

enum { /* a resumption's notes */
    NOTE_SLOT,
    NOTE_MASK,
    NOTE_IS_HELPER,
    NOTE_ID_ADDRESS
};

static char socket_variable[200], library[200];
static LB_THREAD_LOCAL lb_scratch exec_memory;
/* Set by the child of a vfork. If a debugger delays the parent, the slot itself no longer tells. */
static LB_THREAD_LOCAL bool exec_keeps_slot;

void lb_processes_prepare(const char *variable, const char *path)
{
    strncpy(socket_variable, variable, sizeof socket_variable - 1);
    strncpy(library, path, sizeof library - 1);
}

static lb_thread_slot *slot_noted(const uint64_t *notes)
{
    return notes[NOTE_SLOT] ? &lb_process.part->slots[notes[NOTE_SLOT] - 1] : NULL;
}

static void begin_thread(const lb_resumption *resumption)
{
    const uint64_t *notes = resumption->notes;
    lb_self.is_inside = true;
    lb_self.is_helper = notes[NOTE_IS_HELPER];
    memcpy(&lb_self.id_address, &notes[NOTE_ID_ADDRESS], sizeof lb_self.id_address);
    lb_announce(slot_noted(notes), lb_process.id, (pid_t)lb_syscall(SYS_gettid));
    lb_adopt_slot(slot_noted(notes));
    lb_signals_set_mask(notes[NOTE_MASK]);
    lb_leave();
}

/* Without a slot, the child is not on the clock. */
static void become_child(const uint64_t *notes)
{
    lb_process.id = (pid_t)lb_syscall(SYS_getpid);
    lb_process.program_threads = 1;
    lb_process.interrupted_threads = 0;
    lb_process.cpu_time = lb_self.cpu_time = lb_self.waited = 0;
    lb_process.is_launching = lb_self.is_helper = false;
    lb_self.library_depth = lb_self.work_depth = 0;
    lb_self.slot = NULL;
    lb_self.id_address = NULL;
    lb_self.deferred_signals = 0;
    lb_signals_set_mask(notes[NOTE_MASK]);
    lb_timers_forget();
    lb_wait_set_forget();
    lb_polls_forget();
    lb_spool_end_rank();
    lb_descriptors_drop_other_threads();
    if (!slot_noted(notes))
        return;
    lb_announce(slot_noted(notes), lb_process.id, lb_process.id);
    lb_adopt_slot(slot_noted(notes));
}

static void begin_process(const lb_resumption *resumption)
{
    become_child(resumption->notes);
    lb_leave();
}

/* It runs during its parent's turn, which lasts until the exec. */
static void begin_after_vfork(const lb_resumption *resumption)
{
    lb_thread_slot *slot = lb_self.lent = slot_noted(resumption->notes);
    pid_t id = (pid_t)lb_syscall(SYS_getpid);
    if (!slot)
        return;
    slot->process = slot->thread = id;
    lb_start_dispatch();
    lb_self.selector = SYSCALL_DISPATCH_FILTER_BLOCK;
}

static void begin_foreign(const lb_resumption *resumption)
{
    (void)resumption;
}

typedef void beginning(const lb_resumption *resumption);

static beginning *beginning_for(long flags)
{
    if (!(flags & CLONE_VM))
        return begin_process;
    if (flags & CLONE_THREAD && flags & CLONE_SETTLS)
        return begin_thread;
    return flags & CLONE_VFORK && !(flags & CLONE_THREAD) ? begin_after_vfork : begin_foreign;
}

static long make_child(const lb_call *call, long flags, void *stack, const uint64_t *notes)
{
    long parent_id = call->arguments[2].value;
    long child_id = call->arguments[3].value;
    long storage = call->arguments[4].value;
    if (!stack) {
        long id = lb_syscall(SYS_clone, flags, 0, parent_id, child_id, storage);
        if (id == 0)
            become_child(notes);
        return id;
    }
    lb_resumption *resumption = lb_resumption_on(stack, call);
    beginning *begin = resumption->begin = beginning_for(flags);
    memcpy(resumption->notes, notes, sizeof resumption->notes);
    long id = lb_clone(flags, resumption, parent_id, child_id, storage);
    if (begin == begin_after_vfork) {
        lb_self.selector = SYSCALL_DISPATCH_FILTER_ALLOW;
        lb_self.lent = NULL;
    }
    return id;
}

/* A vfork on the parent's own stack would overwrite the library's frames, so it becomes a fork. The
 * launcher on the head node starts only agents, which have no business on the clock. */
long lb_on_clone(const lb_call *call)
{
    bool is_clone = call->number == SYS_clone;
    void *stack = is_clone ? call->arguments[1].pointer : NULL;
    long flags = is_clone ? call->arguments[0].value : SIGCHLD;
    if (!stack)
        flags &= ~(CLONE_VM | CLONE_VFORK);
    beginning *begin = beginning_for(flags);
    bool is_thread = begin == begin_thread;
    bool joins = begin != begin_foreign && !(flags & CLONE_NEWPID) &&
                 (is_thread || lb_process.domain < lb_process.page->host_count);
    lb_take_turn();
    if (!is_thread)
        lb_unpin();
    lb_thread_slot *slot = joins ? lb_claim_slot() : NULL;
    if (joins && !slot)
        return -EAGAIN;
    if (slot)
        slot->parent = is_thread ? lb_self.slot->parent : lb_process.id;
    bool is_helper = is_thread && lb_is_in_library() && !lb_self.work_depth;
    const uint64_t notes[] = {
        [NOTE_SLOT] = slot ? (uint64_t)(slot - lb_process.part->slots) + 1 : 0,
        [NOTE_MASK] = *(const uint64_t *)&call->context->uc_sigmask,
        [NOTE_IS_HELPER] = is_helper,
        [NOTE_ID_ADDRESS] = flags & CLONE_CHILD_CLEARTID ? (uint64_t)call->arguments[3].value : 0};
    lb_process.has_foreign_threads |= begin == begin_foreign;
    exec_keeps_slot = false;
    long id = make_child(call, flags, stack, notes);
    bool stays_off = !slot || (begin == begin_after_vfork && !exec_keeps_slot);
    lb_process.has_foreign_children |= stays_off;
    if (slot && (id < 0 || stays_off))
        slot->state = LB_SLOT_STATE_FREE;
    else if (slot && id > 0 && slot->state == LB_SLOT_STATE_CLAIMED)
        lb_announce(slot, is_thread ? lb_process.id : (pid_t)id, (pid_t)id);
    lb_process.program_threads += id > 0 && is_thread && !is_helper;
    return id;
}

static size_t length_of(char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Puts the library and its variable back, for a program that is started with an environment of its
 * own. `room` has space for the list, two more entries, and the text of a new LD_PRELOAD. */
static char **complete_environment(char *const *given, char **room)
{
    const char *preload = "";
    size_t count = 0;
    for (size_t i = 0; given && given[i]; i++) {
        if (starts_with(given[i], PRELOAD))
            preload = given[i] + strlen(PRELOAD);
        else if (!starts_with(given[i], LB_CLOCK_VARIABLE "=") &&
                 !(lb_process.starts_ranks && starts_with(given[i], LB_LAUNCHING_VARIABLE "=")))
            room[count++] = given[i];
    }
    char *text = (char *)&room[count + 3];
    room[count++] = socket_variable;
    room[count++] = text;
    room[count] = NULL;
    text = stpcpy(text, PRELOAD);
    if (!strstr(preload, library))
        text = stpcpy(stpcpy(text, library), *preload ? ":" : "");
    stpcpy(text, preload);
    return room;
}

static size_t preload_length(char *const *list)
{
    size_t length = 0;
    for (size_t i = 0; list && list[i]; i++)
        length += starts_with(list[i], PRELOAD) ? strlen(list[i]) : 0;
    return length;
}

static long exec_on_clock(lb_call *call, const char *path, bool through_loader)
{
    size_t first = call->number == SYS_execveat ? 2 : 1;
    char *const *arguments = call->arguments[first].pointer;
    char *const *environment = call->arguments[first + 1].pointer;
    size_t count = length_of(arguments);
    char **room = lb_scratch_reserve(
        &exec_memory, (count + length_of(environment) + 6) * sizeof(char *) +
                          preload_length(environment) + sizeof library + sizeof PRELOAD);
    if (!room)
        return -ENOMEM;
    call->arguments[first + 1].pointer = complete_environment(environment, room + count + 3);
    if (!through_loader || !count)
        return lb_call_make(call);
    room[0] = LB_LOADER;
    room[1] = (char *)path;
    memcpy(room + 2, arguments + 1, count * sizeof *room);
    return lb_syscall(SYS_execve, LB_LOADER, room, call->arguments[first + 1].value);
}

/* A program that cannot be on the clock gives its slot up first, and runs in real time. */
static long exec(const lb_call *given, lb_thread_slot *slot)
{
    lb_call call = *given;
    char indirect[PATH_MAX];
    const char *path = call.arguments[call.number == SYS_execveat].pointer;
    int folder = (int)call.arguments[0].value;
    if (!path)
        return -EFAULT;
    if (call.number == SYS_execveat && folder != AT_FDCWD && *path != '/') {
        snprintf(indirect, sizeof indirect, "/proc/self/fd/%d%s%s", folder, *path ? "/" : "", path);
        path = indirect;
    }
    lb_program_kind kind = lb_program_kind_of(path);
    const char *escape = lb_program_escape(kind);
    if (lb_syscall(SYS_access, library, R_OK) < 0 && lb_syscall(SYS_access, path, X_OK) == 0)
        escape = "cannot read the clock library; run it as the user who started the cluster";
    if (!escape) {
        slot->is_replacing = exec_keeps_slot = true;
        long result = exec_on_clock(&call, path, kind == LB_PROGRAM_PING);
        slot->is_replacing = exec_keeps_slot = false;
        return result;
    }
    lb_note_escape(path, escape);
    if (!lb_self.lent) {
        lb_notify_later(LB_NOTICE_REPLACED);
        lb_exit_clock((lb_futex_wake){0});
    }
    return lb_call_make(&call);
}

long lb_on_exec(const lb_call *call)
{
    lb_take_turn();
    while (lb_self.deferred_signals)
        lb_signals_run_handlers();
    lb_unpin();
    lb_timers_save_alarm();
    return exec(call, lb_self.slot);
}

long lb_on_call_after_vfork(const lb_call *call)
{
    switch (call->number) {
    case SYS_execve:
    case SYS_execveat:
        return exec(call, lb_self.lent);
    case SYS_rt_sigaction:
        return lb_on_action(call);
    case SYS_rt_sigprocmask:
        return lb_on_mask(call);
    default:
        return lb_call_make(call);
    }
}

/* A process keeps its turn until it is gone, so that all that its end causes has happened. */
long lb_on_exit(const lb_call *call)
{
    lb_take_turn();
    if (call->number == SYS_exit) {
        lb_signals_set_mask(UINT64_MAX);
        lb_process.program_threads -= !lb_self.is_helper;
        lb_wait_set_forget();
        lb_polls_forget();
        lb_spool_release();
        lb_scratch_release(&exec_memory);
        if (lb_timers_next() != LB_NEVER) /* Another thread has to wait for it now. */
            lb_signals_recheck_waits();
        lb_exit_clock(lb_futex_wake_at_exit(lb_self.id_address));
    }
    return lb_syscall(call->number, call->arguments[0].value);
}

long lb_on_wait(const lb_call *call)
{
    size_t position = call->number == SYS_wait4 ? 2 : 3;
    long options = call->arguments[position].value;
    siginfo_t own = {0};
    lb_call nonblocking = *call;
    nonblocking.arguments[position].value |= WNOHANG;
    if (call->number == SYS_waitid && !call->arguments[2].pointer)
        nonblocking.arguments[2].pointer = &own;
    const siginfo_t *found = call->number == SYS_waitid ? nonblocking.arguments[2].pointer : &own;
    bool looks_often =
        options & (WUNTRACED | WCONTINUED | __WALL | __WCLONE) || lb_process.has_foreign_children;
    lb_blocking blocking = {.deadline = LB_NEVER,
                            .outside.pause = looks_often ? LB_OUTSIDE_PAUSE : ORPHAN_PAUSE};
    lb_take_turn();
    for (;;) {
        long result = lb_pass_on(&nonblocking, false);
        if (result != 0 || found->si_pid || options & WNOHANG)
            return result;
        if (lb_block(&blocking) == LB_INTERRUPTED) {
            result = lb_pass_on(&nonblocking, false); /* The kernel too looks before it gives up. */
            return result != 0 || found->si_pid ? result : -EINTR;
        }
    }
}

/* A program sees as many processors as its host has slots, and so sizes its team of threads. Where
 * its threads really run is the library's business. */
long lb_on_affinity(const lb_call *call)
{
    if (call->number == SYS_sched_setaffinity)
        return 0;
    long size = lb_pass_on(call, false);
    if (size < (long)sizeof(uint64_t) || lb_process.role != LB_ROLE_PROGRAM)
        return size;
    uint64_t cores = UINT64_MAX >> (64 - lb_process.page->cores);
    memcpy(memset(call->arguments[2].pointer, 0, (size_t)size), &cores, sizeof cores);
    return size;
}
