/* All that depends on the processor. x86_64.S has the other half. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

#ifndef __x86_64__
#error "the clock library needs Linux's syscall user dispatch, and is written for x86-64"
#endif

/* The only code whose system calls the kernel never hands back to the library. */
extern const char lb_exempt_begin[], lb_exempt_end[];

/* Gives the kernel's own result, which for a failure is -errno. */
long lb_syscall6(long number, long a, long b, long c, long d, long e, long f);
#define lb_syscall(...) LB_SYSCALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define LB_SYSCALL_(number, a, b, c, d, e, f, ...)                                                 \
    lb_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* A system call that the program made. */
typedef struct {
    long number;
    union {
        long value;
        void *pointer;
    } arguments[6];
    ucontext_t *context; /* in which the program goes on */
} lb_call;

static inline lb_call lb_call_of(ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return (lb_call){saved[REG_RAX],
                     {{saved[REG_RDI]},
                      {saved[REG_RSI]},
                      {saved[REG_RDX]},
                      {saved[REG_R10]},
                      {saved[REG_R8]},
                      {saved[REG_R9]}},
                     context};
}

static inline long lb_call_make(const lb_call *call)
{
    return lb_syscall6(call->number, call->arguments[0].value, call->arguments[1].value,
                       call->arguments[2].value, call->arguments[3].value, call->arguments[4].value,
                       call->arguments[5].value);
}

static inline void lb_call_return(const lb_call *call, long result)
{
    call->context->uc_mcontext.gregs[REG_RAX] = result;
}

/* Where the kernel would put the program to start the call again. */
static inline greg_t lb_restart_address(const lb_call *call)
{
    const greg_t size_of_syscall = 2;
    return call->context->uc_mcontext.gregs[REG_RIP] - size_of_syscall;
}

static inline greg_t *lb_next_instruction(ucontext_t *context)
{
    return &context->uc_mcontext.gregs[REG_RIP];
}

static inline uint64_t lb_digest(uint64_t digest, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3U;
    return digest;
}

/* Of all in which a loop may count: the registers, and the variables of unoptimised code. */
static inline uint64_t lb_state_digest(const ucontext_t *context)
{
    const size_t red_zone = 128;
    const greg_t largest_frame = 4096;
    const mcontext_t *machine = &context->uc_mcontext;
    const union {
        greg_t value;
        const char *pointer;
    } stack = {machine->gregs[REG_RSP]};
    greg_t frame = machine->gregs[REG_RBP] - stack.value;
    uint64_t digest = lb_digest(0, machine->gregs, REG_RIP * sizeof(greg_t));
    digest = lb_digest(digest, machine->fpregs->_xmm, sizeof machine->fpregs->_xmm);
    return lb_digest(digest, stack.pointer - red_zone,
                     red_zone + (size_t)(frame > 0 && frame < largest_frame ? frame : 0));
}

/* Whether the thread has completed no instruction since the last call, or is in the middle of one.
 * This sets the resume flag, which the processor clears after each instruction. */
static inline bool lb_is_held_up(ucontext_t *context)
{
    const greg_t resume_flag = 1 << 16;
    bool was_set = context->uc_mcontext.gregs[REG_EFL] & resume_flag;
    context->uc_mcontext.gregs[REG_EFL] |= resume_flag;
    return was_set;
}

/* Whether it was interrupted at the instruction with which well-made loops wait for memory. */
static inline bool lb_is_pausing(const ucontext_t *context)
{
    const union {
        greg_t value;
        const uint8_t *pointer;
    } next = {context->uc_mcontext.gregs[REG_RIP]};
    return next.pointer && next.value % 4096 >= 2 && next.pointer[-2] == 0xf3 &&
           next.pointer[-1] == 0x90;
}

/* Where signal handlers return to. */
void lb_signal_return(void);

/* For a handler that was installed without the library, and so returns through the C library. */
static inline void lb_call_redo_signal_return(const lb_call *call)
{
    call->context->uc_mcontext.gregs[REG_RIP] = (greg_t)lb_signal_return;
}

/* What a child with a stack of its own begins with. It lies at the top of that stack. */
typedef struct lb_resumption {
    greg_t registers[REG_RIP + 1];
    uint32_t mxcsr, control_word;
    void (*begin)(const struct lb_resumption *resumption); /* runs first, in the child */
    uint64_t notes[4];                                     /* for that function */
} lb_resumption;

/* Makes the child, which then goes on as if the program's own clone had returned in it. */
long lb_clone(long flags, lb_resumption *resumption, long parent_id, long child_id, long storage);

static inline lb_resumption *lb_resumption_on(void *stack, const lb_call *call)
{
    const mcontext_t *machine = &call->context->uc_mcontext;
    const size_t red_zone = 128;
    char *address = (char *)stack - red_zone - sizeof(lb_resumption);
    lb_resumption *resumption = (lb_resumption *)(address - (uintptr_t)address % 16);
    for (int i = 0; i <= REG_RIP; i++)
        resumption->registers[i] = machine->gregs[i];
    resumption->registers[REG_RSP] = (greg_t)stack;
    resumption->mxcsr = machine->fpregs->mxcsr;
    resumption->control_word = machine->fpregs->cwd;
    return resumption;
}
