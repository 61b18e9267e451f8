/* Stands between the caller's terminal and a command that init starts, which belongs to another
 * session and so cannot use that terminal as its own. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <termios.h>

typedef enum {
    LB_RELAY_NOTHING,
    LB_RELAY_INPUT,    /* typed lines reach the command through a pipe */
    LB_RELAY_JOB,      /* likewise, whenever this process is in the foreground */
    LB_RELAY_ANY,      /* likewise, and input that is no terminal too */
    LB_RELAY_TERMINAL, /* the command gets a terminal of its own */
} lb_relay_kind;

typedef struct {
    lb_relay_kind kind;
    int near; /* our end, or -1 */
    int far;  /* the command's end, or -1 */
    bool reading;
    char typed[1024]; /* not yet taken by the command */
    size_t typed_size;
    struct termios usual;
} lb_relay;

/* Relays nothing unless standard input is our terminal, and, for LB_RELAY_TERMINAL, standard output
 * is one too. But LB_RELAY_JOB may begin in the background, and LB_RELAY_ANY always does. */
lb_relay lb_relay_open(lb_relay_kind wanted);

/* What the command gets in place of one of our descriptors. */
int lb_relay_substitute(const lb_relay *relay, int fd);

/* Fills two entries for poll, and acts on their outcome. */
void lb_relay_watch(const lb_relay *relay, struct pollfd *watched);
void lb_relay_move(lb_relay *relay, const struct pollfd *watched);

/* Nothing tells a process that it has come to the foreground, so then it has to look again soon. */
bool lb_relay_is_in_background(const lb_relay *relay);

void lb_relay_resize(const lb_relay *relay);

/* Shows the command's last output and restores the terminal. */
void lb_relay_close(lb_relay *relay);
