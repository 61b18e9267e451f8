#include "controller/openflow/reconcile.h"

#include <assert.h>
#include <string.h>

#include "common/memory.h"

typedef enum {
    OFFLINE,
    UNKNOWN,  /* The table has to be read. */
    READING,  /* A request for its groups, or then for its flows, is open. */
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

static bool has_group(const lb_flow_set *set, const lb_group *group)
{
    const lb_group *found = lb_flows_group(set, group->id);
    return found && memcmp(found, group, sizeof *group) == 0;
}

/* A group must be there for as long as a flow sends to it. Among the flows, deletions go first: a
 * stale one may have the match of a wanted one. */
static void send_changes(lb_reconciler *reconciler)
{
    const lb_flow_set *program = &reconciler->program;
    lb_flow_set held = reconciler->held;
    reconciler->held = (lb_flow_set){0};
    for (size_t i = 0; i < program->group_count; i++) {
        if (!has_group(&held, &program->groups[i]))
            lb_openflow_session_set_group(reconciler->session, &program->groups[i]);
        lb_flows_add_group(&reconciler->held, &program->groups[i]);
    }
    lb_flow_set wanted = lb_flows_sorted(program);
    lb_flow_set present = lb_flows_sorted(&held);
    for (size_t i = 0; i < held.count; i++)
        if (!lb_flows_contain(&wanted, &held.flows[i]))
            lb_openflow_session_delete_flow(reconciler->session, &held.flows[i]);
    for (size_t i = 0; i < program->count; i++) {
        if (!lb_flows_contain(&present, &program->flows[i]))
            lb_openflow_session_add_flow(reconciler->session, &program->flows[i]);
        lb_flows_add(&reconciler->held, program->flows[i]);
    }
    for (size_t i = 0; i < held.group_count; i++)
        if (!lb_flows_group(program, held.groups[i].id))
            lb_openflow_session_delete_group(reconciler->session, held.groups[i].id);
    lb_flows_clear(&wanted);
    lb_flows_clear(&present);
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

/* A group of another kind is held as one without ports, which no program has. */
static void on_groups(lb_reconciler *reconciler, lb_bytes groups, lb_time now)
{
    lb_flows_clear(&reconciler->held);
    for (lb_of_group_entry entry; groups.size > 0;) {
        if (!lb_of_take_group(&groups, &entry)) {
            note_refusal(reconciler, "its list of groups is malformed", now);
            return;
        }
        lb_flows_add_group(&reconciler->held,
                           entry.ordinary ? &entry.group : &(lb_group){.id = entry.group.id});
    }
    lb_openflow_session_ask(reconciler->session, LB_ASK_FLOWS);
}

static void on_table(lb_reconciler *reconciler, lb_bytes table, lb_time now)
{
    lb_flow_set wanted = lb_flows_sorted(&reconciler->program);
    bool is_sound = true;
    for (lb_of_flow_entry entry; table.size > 0 && (is_sound = lb_of_take_flow(&table, &entry));) {
        if (entry.ordinary && lb_flows_contain(&wanted, &entry.flow))
            lb_flows_add(&reconciler->held, entry.flow);
        else
            lb_openflow_session_delete_entry(reconciler->session, &entry);
    }
    lb_flows_clear(&wanted);
    if (is_sound)
        send_changes(reconciler);
    else
        note_refusal(reconciler, "its list of flows is malformed", now);
}

void lb_reconciler_handle(lb_reconciler *reconciler, const lb_openflow_session_event *event,
                          lb_time now)
{
    if (event->kind == LB_OPENFLOW_SESSION_REFUSAL) {
        note_refusal(reconciler, event->error.text, now);
    } else if (event->question == LB_ASK_GROUPS) {
        on_groups(reconciler, event->answer, now);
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
    lb_openflow_session_ask(reconciler->session, LB_ASK_GROUPS);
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
