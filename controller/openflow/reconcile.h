/* Keeps one switch's flows and groups equal to its program, and leaves those that are right
 * untouched. It does no I/O.
 *
 * It reads the table on each new connection and after a refusal, and otherwise sends only
 * differences. At most one batch of changes is under way, and a barrier ends it, so a barrier's
 * reply confirms exactly the revision that the batch was made from. */
#pragma once

#include "controller/openflow/session.h"

#define LB_RECONCILE_RETRY_AFTER LB_SECOND

/* The newest revisions of the program that the switch has taken in full, and has turned down. */
typedef struct {
    uint64_t confirmed;
    uint64_t refused;
    lb_error refusal;
} lb_progress;

typedef struct lb_reconciler lb_reconciler;

lb_reconciler *lb_reconciler_new(void);
void lb_reconciler_free(lb_reconciler *reconciler);

/* Takes over the flows. Revisions are positive and grow. */
void lb_reconciler_want(lb_reconciler *reconciler, lb_flow_set program, uint64_t revision);

/* Gives it a session that is ready, or NULL when the switch has gone. */
void lb_reconciler_attach(lb_reconciler *reconciler, lb_openflow_session *session);

/* Takes the answer to, or the refusal of, a question about groups or flows, or a barrier. */
void lb_reconciler_handle(lb_reconciler *reconciler, const lb_openflow_session_event *event,
                          lb_time now);

/* Sends what is due. Call it after any of the above, and at the time that it returns. */
lb_time lb_reconciler_advance(lb_reconciler *reconciler, lb_time now);

/* Whether the switch has confirmed the newest program on its present connection. */
bool lb_reconciler_done(const lb_reconciler *reconciler);
const lb_progress *lb_reconciler_progress(const lb_reconciler *reconciler);
