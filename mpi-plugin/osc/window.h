/* The one-sided component "lambda": windows made of point-to-point messages, so that they are
 * compressed and routed like any others. Open MPI 4.1's own components do not serve. "pt2pt"
 * refuses MPI_THREAD_MULTIPLE, which mpi4py asks for. In 4.1.4, "rdma" deadlocks on dynamic windows
 * and takes one rank for another where hosts have unequal numbers of ranks.
 *
 * An origin sends commands, and the target executes each origin's commands in order whenever it
 * makes progress. Replies come in the same order, so they need no numbers. */
#pragma once

#include "ompi_config.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/osc/osc.h"
#include "ompi/request/request.h"
#include "ompi/win/win.h"

/* A command up to this size is one message. A longer one sends its header first, then all of it. */
#define LB_ENVELOPE_SIZE 4096

enum {
    LB_TAG_ENVELOPE,
    LB_TAG_BULK,
    LB_TAG_REPLY,
    LB_TAG_POST,
};

typedef enum {
    LB_OSC_UPDATE,           /* by the operation; a put is MPI_REPLACE */
    LB_OSC_FETCH_UPDATE,     /* the same, replying with what was there; a get is MPI_NO_OP */
    LB_OSC_COMPARE_AND_SWAP, /* the data are the new value and the expected one */
    LB_OSC_COMPLETE,         /* ends an access epoch, and has no reply */
    LB_OSC_FLUSH,            /* this one and the rest get an empty reply */
    LB_OSC_LOCK_SHARED,
    LB_OSC_LOCK_EXCLUSIVE,
    LB_OSC_UNLOCK,
} lb_osc_command_kind;

typedef struct {
    uint64_t size; /* of the whole command */
    uint64_t address;
    uint64_t type_size;
    uint64_t data_size; /* which may be less than the target's datatype holds */
    int32_t kind, operation, count;
    _Alignas(8) uint8_t rest[]; /* the target datatype's description, then packed data */
} lb_osc_command;

typedef struct {
    uint64_t base, size, unit;
} lb_extent;

typedef struct {
    _Atomic size_t replies_due;
    _Atomic size_t unsent_commands; /* that Open MPI is still sending */
    _Atomic size_t unsent_replies;  /* likewise, and posts too */
    bool unflushed;                 /* updates have been sent that no reply covers */
    bool locked, lock_taken, started;
    unsigned blocked_in_pass; /* the last pass in which one of its commands was not ready */
} lb_osc_peer;

typedef struct lb_window {
    ompi_osc_base_module_t module;
    LIST_ENTRY(lb_window) next;
    ompi_communicator_t *comm;
    int ranks;
    bool dynamic;
    void *allocated;
    lb_extent *extents;
    lb_osc_peer *peers;

    /* As an origin: */
    TAILQ_HEAD(, lb_transfer) transfers;
    _Atomic size_t transfer_count;
    _Atomic size_t buffered; /* bytes that its own puts, gets and other operations hold */
    bool fenced, started, posted;

    /* As a target: */
    _Atomic size_t completions_due; /* from the ranks to which the window is posted */
    ompi_request_t *listening;
    _Alignas(8) uint8_t envelope[LB_ENVELOPE_SIZE];
    TAILQ_HEAD(, lb_arrival) arrivals;
    unsigned pass;
    int lock_holders;
    bool lock_exclusive;
    TAILQ_HEAD(, lb_arrival) lock_queue;
} lb_window;

/* Guards all windows. Nobody waits while holding it. */
extern pthread_mutex_t lb_osc_mutex;

/* An origin that has more bytes than this under way waits before it adds more. Only its own
 * operations count, because a target needs no more than progress to end those. Synchronisation may
 * be waiting for this very origin, and grows with the number of ranks. */
extern size_t lb_osc_max_buffered;

static inline lb_window *lb_window_of(ompi_win_t *win)
{
    return (lb_window *)win->w_osc_module;
}

typedef struct {
    void *address;
    size_t count;
    ompi_datatype_t *type;
} lb_osc_buffer;

static inline lb_osc_buffer lb_bytes_at(void *address, size_t size)
{
    return (lb_osc_buffer){address, size, MPI_BYTE};
}

/* buffers.c */
size_t lb_osc_buffer_size(lb_osc_buffer buffer);
void lb_osc_buffer_pack(lb_osc_buffer buffer, void *packed);
void lb_osc_buffer_update(lb_osc_buffer buffer, MPI_Op operation, const void *packed, size_t size);

/* transfers.c. All but waiting need the mutex. */
void lb_window_send(lb_window *window, int to, int tag, void *bytes, size_t size); /* frees them */
void lb_window_expect_post(lb_window *window, int target);
/* Frees the command. With a result buffer a reply is expected, and completes the request if any. */
void lb_window_send_command(lb_window *window, int target, lb_osc_command *command,
                            const lb_osc_buffer *result, ompi_request_t *to_complete);
int lb_window_finish_transfers(lb_window *window);
/* Exported, for the BTL sleeps when it finds this name on the stack. */
OMPI_DECLSPEC void lb_window_wait(const _Atomic size_t *counter, size_t at_most);

/* What fails after an MPI call has returned can only end the job. */
_Noreturn void lb_osc_abort(int status);
void lb_osc_check(int status);

/* target.c; these need the mutex. */
void lb_window_listen(lb_window *window);
int lb_window_serve(lb_window *window);

/* origin.c and epochs.c */
void lb_window_add_operations(ompi_osc_base_module_t *module);
void lb_window_add_epochs(ompi_osc_base_module_t *module);
