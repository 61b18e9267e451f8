#include "controller/openflow/reconcile.h"

#include <assert.h>

#include "common/memory.h"

typedef enum {
    OFFLINE,
    UNKNOWN,  /* The table has to be read. */
    READING,  /* A request for its flows is open. */
    CHANGING, /* Changes have been sent, and the barrier behind them is open. */
    SETTLED,
} table_phase;

struct lb_reconciler {
    lb_openflow_session *session;
    table_phase phase;
    lb_flow_set program;
    uint64_t revision;
    lb_flow_set held; /* by the switch, once it has done all that we sent */
    uint64_t sent;    /* the revision that it is working on */
    lb_time retry;
    lb_progress progress;
};

lb_reconciler *lb_reconciler_new(void)
{
    return lb_calloc(1, sizeof(lb_reconciler));
}

void lb_reconciler_free(lb_reconciler *reconciler)
{
    lb_flows_clear(&reconciler->program);
    lb_flows_clear(&reconciler->held);
    free(reconciler);
}

void lb_reconciler_want(lb_reconciler *reconciler, lb_flow_set program, uint64_t revision)
{
    assert(revision > reconciler->revision);
    lb_flows_clear(&reconciler->program);
    reconciler->program = program;
    reconciler->revision = revision;
}

void lb_reconciler_attach(lb_reconciler *reconciler, lb_openflow_session *session)
{
    reconciler->session = session;
    reconciler->phase = session ? UNKNOWN : OFFLINE;
    reconciler->retry = 0;
}

/* Deletions go first: a stale flow may have the match of a wanted one. */
static void send_changes(lb_reconciler *reconciler)
{
    const lb_flow_set *program = &reconciler->program;
    lb_flow_set held = reconciler->held;
    reconciler->held = (lb_flow_set){0};
    for (size_t i = 0; i < held.count; i++)
        if (!lb_flows_contain(program, &held.flows[i]))
            lb_openflow_session_delete_flow(reconciler->session, &held.flows[i]);
    for (size_t i = 0; i < program->count; i++) {
        if (!lb_flows_contain(&held, &program->flows[i]))
            lb_openflow_session_add_flow(reconciler->session, &program->flows[i]);
        lb_flows_add(&reconciler->held, program->flows[i]);
    }
    lb_flows_clear(&held);
    lb_openflow_session_ask(reconciler->session, LB_ASK_BARRIER);
    reconciler->sent = reconciler->revision;
    reconciler->phase = CHANGING;
}

static void note_refusal(lb_reconciler *reconciler, const char *cause, lb_time now)
{
    reconciler->progress.refused = reconciler->sent;
    lb_error_set(&reconciler->progress.refusal, false, "%s", cause);
    reconciler->phase = UNKNOWN;
    reconciler->retry = now + LB_RECONCILE_RETRY_AFTER;
}

static void on_table(lb_reconciler *reconciler, lb_bytes table, lb_time now)
{
    lb_flows_clear(&reconciler->held);
    for (lb_of_flow_entry entry; table.size > 0;) {
        if (!lb_of_take_flow(&table, &entry)) {
            note_refusal(reconciler, "its list of flows is malformed", now);
            return;
        }
        if (entry.ordinary && lb_flows_contain(&reconciler->program, &entry.flow))
            lb_flows_add(&reconciler->held, entry.flow);
        else
            lb_openflow_session_delete_entry(reconciler->session, &entry);
    }
    send_changes(reconciler);
}

void lb_reconciler_handle(lb_reconciler *reconciler, const lb_openflow_session_event *event,
                          lb_time now)
{
    if (event->kind == LB_OPENFLOW_SESSION_REFUSAL) {
        note_refusal(reconciler, event->error.text, now);
    } else if (event->question == LB_ASK_FLOWS) {
        on_table(reconciler, event->answer, now);
    } else {
        reconciler->progress.confirmed = reconciler->sent;
        reconciler->phase = SETTLED;
    }
}

lb_time lb_reconciler_advance(lb_reconciler *reconciler, lb_time now)
{
    bool changed = reconciler->revision != reconciler->sent;
    if (reconciler->phase == SETTLED && changed)
        send_changes(reconciler);
    if (reconciler->phase != UNKNOWN)
        return LB_NEVER;
    if (!changed && now < reconciler->retry)
        return reconciler->retry;
    lb_openflow_session_ask(reconciler->session, LB_ASK_FLOWS);
    reconciler->sent = reconciler->revision;
    reconciler->phase = READING;
    return LB_NEVER;
}

bool lb_reconciler_done(const lb_reconciler *reconciler)
{
    return reconciler->phase == SETTLED && reconciler->sent == reconciler->revision;
}

const lb_progress *lb_reconciler_progress(const lb_reconciler *reconciler)
{
    return &reconciler->progress;
}
