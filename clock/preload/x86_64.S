/* See machine.h. The offsets in a resumption are those of glibc's REG_ constants, times 8. */
#define FUNCTION(name) .globl name; .hidden name; .type name, @function; name:

    .text
    .globl lb_exempt_begin, lb_exempt_end
    .hidden lb_exempt_begin, lb_exempt_end
lb_exempt_begin:

FUNCTION(lb_syscall6)
    .cfi_startproc
    mov %rdi, %rax
    mov %rsi, %rdi
    mov %rdx, %rsi
    mov %rcx, %rdx
    mov %r8, %r10
    mov %r9, %r8
    mov 8(%rsp), %r9
    syscall
    ret
    .cfi_endproc
    .size lb_syscall6, . - lb_syscall6

FUNCTION(lb_clone)
    .cfi_startproc
    mov %rcx, %r10
    mov $56, %eax
    syscall
    test %rax, %rax
    jz 1f
    ret
1:  .cfi_undefined rip
    mov %rsp, %rdi
    call *144(%rsp)
    ldmxcsr 136(%rsp)
    fldcw 140(%rsp)
    mov 0(%rsp), %r8
    mov 8(%rsp), %r9
    mov 16(%rsp), %r10
    mov 32(%rsp), %r12
    mov 40(%rsp), %r13
    mov 48(%rsp), %r14
    mov 56(%rsp), %r15
    mov 64(%rsp), %rdi
    mov 72(%rsp), %rsi
    mov 80(%rsp), %rbp
    mov 88(%rsp), %rbx
    mov 96(%rsp), %rdx
    mov 128(%rsp), %rcx
    mov 120(%rsp), %rsp
    xor %eax, %eax
    jmp *%rcx
    .cfi_endproc
    .size lb_clone, . - lb_clone

/* Unwinders know a signal frame by these very bytes with no unwind table, and GDB by this name. */
    nop
    .globl lb_signal_return
    .hidden lb_signal_return
    .type __restore_rt, @function
lb_signal_return:
__restore_rt:
    movq $15, %rax
    syscall
    ud2
    .size __restore_rt, . - __restore_rt

lb_exempt_end:

    .section .note.GNU-stack, "", @progbits
