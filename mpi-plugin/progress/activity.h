/* Tells whether anything has happened inside Open MPI. Its progress loop tells a callback nothing
 * of the others, and some of those advance without saying so. But what they start goes through the
 * tables of the PML and of the request functions, so the calls through those tables are counted. */
#pragma once

#include <stdbool.h>

/* Call once the PML has been chosen. Whoever changes the tables later must restore them first. */
void lb_activity_begin(void);
void lb_activity_end(void);

/* Grows with every send, receive and new communicator, and at both ends of every wait, in any
 * thread. */
unsigned lb_activity_count(void);
void lb_activity_note(void);

typedef enum {
    LB_WAIT_UNKNOWN, /* The thread polls, or is in one of Open MPI's own loops. */
    LB_WAIT_BLOCKS,  /* It cannot go on before a message has been sent or received. */
    LB_WAIT_POLLS,   /* It awaits a file or a generalised request, which only polling completes. */
} lb_wait_kind;

/* The innermost wait of the calling thread. */
lb_wait_kind lb_activity_wait(void);
