#include "clock/preload/futexes.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/file.h>
#include <sys/msg.h>
#include <sys/param.h>
#include <sys/sem.h>

#include "clock/preload/clocks.h"
#include "clock/preload/waits.h"

#define PAGE_SIZE 4096
#define BUCKETS 256
#define LOCK_PAUSE (100 * LB_MICROSECOND) /* A holder on another host wakes nobody. */
#define MAX_SEMAPHORE_OPERATIONS 64

/* Spares a waker its turn when nobody waits. */
static _Atomic unsigned waiters[BUCKETS];

static _Atomic unsigned *waiters_at(const void *address)
{
    return &waiters[(uintptr_t)address / sizeof(uint32_t) % BUCKETS];
}

/* Processes map shared memory at different addresses, but at the same offset in a page. Futexes
 * that have that in common are woken together, and each waiter then looks at its own. */
static lb_futex futex_at(const void *address, bool is_private)
{
    return is_private ? (lb_futex){(uintptr_t)address, lb_process.id}
                      : (lb_futex){(uintptr_t)address % PAGE_SIZE + 1, 0};
}

lb_futex_wake lb_futex_wake_at_exit(const int *address)
{
    return (lb_futex_wake){futex_at(address, false), address ? UINT32_MAX : 0, false};
}

static long wait_on(const volatile uint32_t *word, uint32_t value, bool is_private,
                    lb_time deadline)
{
    bool is_watched = !is_private || lb_process.has_foreign_threads;
    lb_blocking blocking = {.deadline = deadline,
                            .futex = futex_at((const void *)word, is_private),
                            .outside = {is_watched ? LB_OUTSIDE_PAUSE : 0, {0}, word, value}};
    for (;;) {
        ++*waiters_at((const void *)word);
        bool differs = *word != value;
        lb_awakening outcome = differs ? LB_AWAKE : lb_block(&blocking);
        --*waiters_at((const void *)word);
        if (differs)
            return -EAGAIN;
        if (outcome == LB_AWAKE_BY_FUTEX && (is_private || *word != value))
            return 0;
        if (outcome == LB_TIMED_OUT)
            return -ETIMEDOUT;
        if (outcome == LB_INTERRUPTED || (outcome == LB_RESTARTED && deadline != LB_NEVER))
            return -EINTR;
    }
}

/* Returns whether there may have been a waiter. */
static bool wake_at(const void *address, bool is_private, uint32_t count)
{
    if (is_private && !*waiters_at(address))
        return false;
    lb_wake((lb_futex_wake){futex_at(address, is_private), is_private ? count : UINT32_MAX,
                            count >= INT32_MAX});
    return true;
}

/* A failed attempt marks the word, so that its owner will unlock by a system call. */
static long lock_with_inheritance(volatile uint32_t *word, bool is_private, lb_time deadline)
{
    for (;;) {
        lb_take_turn();
        long result =
            lb_syscall(SYS_futex, word, FUTEX_TRYLOCK_PI | (is_private ? FUTEX_PRIVATE_FLAG : 0));
        uint32_t value = result == -EAGAIN ? *word : 0;
        if (result != -EAGAIN ||
            (value & FUTEX_WAITERS &&
             (result = wait_on(word, value, is_private, deadline)) == -ETIMEDOUT))
            return result;
    }
}

static long on_wait(const lb_call *call, int operation, bool is_private)
{
    const struct timespec *timeout = call->arguments[3].pointer;
    if (timeout && (timeout->tv_sec < 0 || timeout->tv_nsec < 0 || timeout->tv_nsec >= LB_SECOND))
        return -EINVAL;
    bool is_date = call->arguments[1].value & FUTEX_CLOCK_REALTIME || operation == FUTEX_LOCK_PI;
    lb_time deadline = timeout && operation != FUTEX_WAIT
                           ? lb_deadline_at(is_date ? CLOCK_REALTIME : CLOCK_MONOTONIC, timeout)
                           : lb_deadline_after(timeout);
    uint32_t *word = call->arguments[0].pointer;
    return operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2
               ? lock_with_inheritance(word, is_private, deadline)
               : wait_on(word, (uint32_t)call->arguments[2].value, is_private, deadline);
}

/* The kernel does its part for waiters outside the clock. Where it would choose among ours or move
 * them, all are woken, which a futex's users must allow for. */
long lb_on_futex(const lb_call *call)
{
    int operation = (int)call->arguments[1].value & FUTEX_CMD_MASK;
    bool is_private = call->arguments[1].value & FUTEX_PRIVATE_FLAG;
    uint32_t count = (uint32_t)call->arguments[2].value;
    const uint32_t all = INT32_MAX - 1;
    if (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET || operation == FUTEX_LOCK_PI ||
        operation == FUTEX_LOCK_PI2)
        return on_wait(call, operation, is_private);
    if (operation == FUTEX_WAKE_BITSET && (uint32_t)call->arguments[5].value == UINT32_MAX)
        operation = FUTEX_WAKE;
    bool wakes = operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET ||
                 operation == FUTEX_WAKE_OP || operation == FUTEX_REQUEUE ||
                 operation == FUTEX_CMP_REQUEUE;
    if (!wakes)
        lb_take_turn();
    long result = lb_pass_on(call, false);
    if (result == 0 && operation == FUTEX_UNLOCK_PI)
        wake_at(call->arguments[0].pointer, is_private, all);
    if (result < 0 || !wakes)
        return result;
    if (operation == FUTEX_WAKE_OP)
        wake_at(call->arguments[4].pointer, is_private, all);
    return result + wake_at(call->arguments[0].pointer, is_private,
                            operation == FUTEX_WAKE ? MAX(count, 1) : all);
}

/* Turns the call into one that does not wait. Returns what that fails with instead, or 0 if the
 * call would not have waited. */
static long make_impatient(lb_call *call, struct sembuf *operations)
{
    long *second = &call->arguments[1].value;
    long *flags = &call->arguments[call->number == SYS_msgsnd ? 3 : 4].value;
    size_t count = (size_t)call->arguments[2].value;
    switch (call->number) {
    case SYS_flock:
        return *second & LOCK_NB ? 0 : (*second |= LOCK_NB, -EAGAIN);
    case SYS_fcntl:
        if ((int)*second != F_SETLKW && (int)*second != F_OFD_SETLKW)
            return 0;
        *second = (int)*second == F_SETLKW ? F_SETLK : F_OFD_SETLK;
        return -EAGAIN;
    case SYS_msgsnd:
    case SYS_msgrcv:
        return *flags & IPC_NOWAIT
                   ? 0
                   : (*flags |= IPC_NOWAIT, call->number == SYS_msgsnd ? -EAGAIN : -ENOMSG);
    default:
        if (count > MAX_SEMAPHORE_OPERATIONS || !count)
            return 0;
        memcpy(operations, call->arguments[1].pointer, count * sizeof *operations);
        bool waits = !(operations[0].sem_flg & IPC_NOWAIT);
        for (size_t i = 0; i < count; i++)
            operations[i].sem_flg |= IPC_NOWAIT;
        call->arguments[1].pointer = operations;
        return waits ? -EAGAIN : 0;
    }
}

long lb_on_lock(const lb_call *call)
{
    int command = (int)call->arguments[1].value;
    if (call->number == SYS_fcntl && command != F_SETLK && command != F_SETLKW &&
        command != F_OFD_SETLK && command != F_OFD_SETLKW)
        return lb_pass_on(call, false);
    struct sembuf operations[MAX_SEMAPHORE_OPERATIONS];
    lb_call nonblocking = *call;
    long busy = make_impatient(&nonblocking, operations);
    lb_take_turn();
    lb_time deadline =
        lb_deadline_after(call->number == SYS_semtimedop ? call->arguments[3].pointer : NULL);
    bool restarts = call->number == SYS_fcntl || call->number == SYS_flock; /* unlike System V's */
    long result = 0;
    while ((result = lb_pass_on(&nonblocking, false)) == busy && busy &&
           lb_thread_now() < deadline) {
        lb_time again = lb_thread_now() + LOCK_PAUSE;
        lb_awakening outcome =
            lb_block(&(lb_blocking){.deadline = MIN(again, deadline), .for_neighbours = true});
        if (outcome == LB_INTERRUPTED || (outcome == LB_RESTARTED && !restarts))
            return -EINTR;
    }
    if (result >= 0)
        lb_notify_later(LB_NOTICE_FOR_NEIGHBOURS);
    return result;
}
