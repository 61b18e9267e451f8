/* Turns the signals that a user sends to a command into data on a descriptor. The command can then
 * poll for them beside its sockets, and forward them or clean up without a signal handler. */
#pragma once

#include <signal.h>
#include <stdbool.h>

typedef struct {
    int fd;
    sigset_t watched;
    sigset_t saved_mask; /* the mask from before lb_signals_watch */
} lb_signals;

typedef struct {
    int number;         /* 0 for none */
    bool from_terminal; /* so the whole foreground process group has had it */
} lb_signal;

/* Blocks those that end or address a program, unless the caller ignores them, as nohup does. */
lb_signals lb_signals_watch(void);

/* The first adds SIGTSTP to the watched signals. A process that has taken it stops itself with the
 * second, which returns when the process is resumed. */
void lb_signals_watch_suspension(const lb_signals *signals);
void lb_signals_suspend(void);

/* Does not block. */
lb_signal lb_signals_take(const lb_signals *signals);

/* Whether the signal asks a program to end. */
bool lb_signal_ends(int number);
