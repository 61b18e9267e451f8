/* Assembles a small BPF program for traffic control, and puts it on interfaces. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#define LB_BPF_MAX_INSTRUCTIONS 192
#define LB_BPF_MAX_LABELS 16

/* Starts as {0}. Labels are numbers that its user chooses. */
typedef struct {
    struct bpf_insn code[LB_BPF_MAX_INSTRUCTIONS];
    size_t count;
    size_t labels[LB_BPF_MAX_LABELS]; /* the instruction that follows each */
} lb_bpf_program;

/* A jump's offset is a label. */
void lb_bpf_add(lb_bpf_program *program, int code, int target, int source, int offset,
                int constant);
void lb_bpf_label(lb_bpf_program *program, int label);

/* Returns a descriptor, or -1 with errno set. */
int lb_bpf_load(const lb_bpf_program *program);

/* To all interfaces of the caller's network namespace. False with errno set. */
bool lb_bpf_attach(int ingress, int egress);
