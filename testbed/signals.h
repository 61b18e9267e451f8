/* The signals that a command of ours handles in its own time, as data from a descriptor. */
#pragma once

#include <signal.h>
#include <stdbool.h>

typedef struct {
    int fd;
    sigset_t usual_mask; /* the one from before */
} lb_signals;

typedef struct {
    int number;         /* 0 for none */
    bool from_terminal; /* so the whole foreground process group has had it */
} lb_signal;

/* Blocks those that end or address a program, unless the caller ignores them, as nohup does. */
lb_signals lb_signals_watch(void);

/* Does not block. */
lb_signal lb_signals_take(const lb_signals *signals);

/* Whether the signal asks a program to end. */
bool lb_signal_ends(int number);
