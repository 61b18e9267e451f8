/* The signals that a command of ours handles in its own time, as data from a descriptor. */
#pragma once

#include <signal.h>
#include <stdbool.h>

typedef struct {
    int fd;
    sigset_t watched;
    sigset_t usual_mask; /* the one from before */
} lb_signals;

typedef struct {
    int number;         /* 0 for none */
    bool from_terminal; /* so the whole foreground process group has had it */
} lb_signal;

/* Blocks those that end or address a program, unless the caller ignores them, as nohup does. */
lb_signals lb_signals_watch(void);

/* Adds Ctrl-Z. Having taken that, the process is to stop itself with this, which returns when it
 * is resumed. */
void lb_signals_watch_suspension(const lb_signals *signals);
void lb_signals_suspend(void);

/* Does not block. */
lb_signal lb_signals_take(const lb_signals *signals);

/* Whether the signal asks a program to end. */
bool lb_signal_ends(int number);
