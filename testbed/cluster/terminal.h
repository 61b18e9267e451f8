/* Stands between the caller's terminal and a command that init starts, which belongs to another
 * session and so cannot use that terminal as its own. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <termios.h>

typedef enum {
    LB_TERMINAL_NOTHING,
    LB_TERMINAL_INPUT, /* typed lines reach the command through a pipe */
    LB_TERMINAL_JOB,   /* likewise, whenever this process is in the foreground */
    LB_TERMINAL_ANY,   /* likewise, and input that is no terminal too */
    LB_TERMINAL_PTY,   /* the command gets a terminal of its own */
} lb_terminal_kind;

typedef struct {
    lb_terminal_kind kind;
    int own_end; /* of the pipe or the pseudo-terminal, or -1 */
    int command_end;
    bool reading;
    char typed[1024]; /* not yet taken by the command */
    size_t typed_size;
    struct termios saved_modes;
} lb_terminal;

/* Forwards nothing unless standard input is our terminal, and, for LB_TERMINAL_PTY, standard output
 * is one too. But LB_TERMINAL_JOB may begin in the background, and LB_TERMINAL_ANY always does. */
lb_terminal lb_terminal_open(lb_terminal_kind wanted);

/* What the command gets in place of one of our descriptors. */
int lb_terminal_substitute(const lb_terminal *terminal, int fd);

/* Fills two entries for poll, and acts on their outcome. */
void lb_terminal_watch(const lb_terminal *terminal, struct pollfd *watched);
void lb_terminal_move(lb_terminal *terminal, const struct pollfd *watched);

/* Nothing tells a process that it has come to the foreground, so then it has to look again soon. */
bool lb_terminal_is_in_background(const lb_terminal *terminal);

void lb_terminal_resize(const lb_terminal *terminal);

/* Shows the command's last output and restores the terminal. */
void lb_terminal_close(lb_terminal *terminal);
