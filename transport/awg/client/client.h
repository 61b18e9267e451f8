/* A program's connection to its host's board. Each access takes the calling thread the time that
 * the model gives it, on a bus that the host's programs share.
 *
 * One thread may take events and read what they announce, while another does the rest. */
#pragma once

#include "common/error.h"
#include "transport/awg/client/protocol.h"

typedef struct lb_board lb_board;

/* `folder` is LB_BOARDS_VARIABLE's value, which may be NULL. */
lb_board *lb_board_open(const char *folder, lb_error *error);
void lb_board_close(lb_board *board);
const lb_board_hello *lb_board_about(const lb_board *board);

/* Whether nothing between this host and that one can have been lost since the epoch. */
bool lb_board_reaches(const lb_board *board, uint32_t host, uint64_t epoch);

/* Fails if this host has been out of its ring since the hello. Every access then fails too. */
bool lb_board_check(const lb_board *board, lb_error *error);

/* The range must lie in the memory. The signal follows the bytes, and may be NULL. */
bool lb_board_write(lb_board *board, uint32_t offset, const void *bytes, size_t size,
                    const lb_awg_signal *signal, lb_error *error);
bool lb_board_read(lb_board *board, uint32_t offset, void *bytes, size_t size, lb_error *error);

/* The same, for bytes that were written before a signal that has come. */
bool lb_board_read_signalled(lb_board *board, uint32_t offset, void *bytes, size_t size,
                             lb_error *error);

/* Waits until all that this connection has written is in every copy. */
bool lb_board_flush(lb_board *board, lb_error *error);

/* After a claim: waits until the token has parked, unless others use it. */
bool lb_board_let_token_park(lb_board *board, lb_error *error);

/* A refusal is a grant of no region, not a failure. Closing releases all regions but named ones. */
bool lb_board_claim(lb_board *board, const lb_claim *claim, lb_grant *grant, lb_error *error);
bool lb_board_release(lb_board *board, const lb_claim *claim, lb_grant *grant, lb_error *error);

/* Readable while there are events, or once the board has gone. */
int lb_board_events(const lb_board *board);

typedef enum {
    LB_BOARD_QUIET,
    LB_BOARD_SIGNAL,
    LB_BOARD_CHANGED, /* the ring has, or the board has gone */
} lb_board_wait_result;

/* Waits until the deadline at most; one of 0 only looks. */
lb_board_wait_result lb_board_await(lb_board *board, lb_time deadline, lb_awg_signal *signal);
