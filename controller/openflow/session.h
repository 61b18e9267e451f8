/* One OpenFlow connection, from the controller's side: bytes in, bytes and events out.
 * It does no I/O and is handed the time. It greets, answers echoes and probes a quiet switch. */
#pragma once

#include "controller/openflow/messages.h"

#define LB_OPENFLOW_SESSION_PROBE_AFTER (10 * LB_SECOND) /* of silence */
#define LB_OPENFLOW_SESSION_TIMEOUT (30 * LB_SECOND)     /* of a probe, or of the greeting */
#define LB_OPENFLOW_SESSION_MAX_ANSWER ((size_t)16 * 1024 * 1024)

typedef struct lb_openflow_session lb_openflow_session;

typedef enum {
    LB_ASK_FLOWS,
    LB_ASK_GROUPS,
    LB_ASK_PORT_STATES, /* also answered unasked, whenever one changes */
    LB_ASK_BARRIER,     /* refused if any change since the last one was */
    LB_QUESTIONS,
} lb_question;

typedef enum {
    LB_OPENFLOW_SESSION_READY,   /* the switch has named itself, and can be asked and changed */
    LB_OPENFLOW_SESSION_ANSWER,  /* to a question */
    LB_OPENFLOW_SESSION_REFUSAL, /* of a question */
    LB_OPENFLOW_SESSION_ERROR,   /* of any other kind; the next barrier will be refused */
    LB_OPENFLOW_SESSION_BROKEN,  /* send the rest of the output, and close the connection */
} lb_openflow_session_event_kind;

typedef struct {
    lb_openflow_session_event_kind kind;
    uint64_t datapath_id;
    lb_question question;
    lb_bytes answer; /* all its parts; valid until the next event or question */
    lb_error error;
} lb_openflow_session_event;

/* The session appends all that it has to say to `output`, which stays the caller's. */
lb_openflow_session *lb_openflow_session_new(struct evbuffer *output, lb_time now);
void lb_openflow_session_free(lb_openflow_session *session);

/* Consumes input up to the next event; false if there is none. Call it until then whenever bytes
 * arrive, and at the deadline. */
bool lb_openflow_session_next(lb_openflow_session *session, struct evbuffer *input, lb_time now,
                              lb_openflow_session_event *event);
lb_time lb_openflow_session_deadline(const lb_openflow_session *session);

/* One question of each kind may be open at a time. */
void lb_openflow_session_ask(lb_openflow_session *session, lb_question question);

/* Whether the switch has yet to greet, or to answer a question. */
bool lb_openflow_session_awaits_answer(const lb_openflow_session *session);

void lb_openflow_session_add_flow(lb_openflow_session *session, const lb_flow *flow);
void lb_openflow_session_delete_flow(lb_openflow_session *session, const lb_flow *flow);
void lb_openflow_session_delete_entry(lb_openflow_session *session, const lb_of_flow_entry *entry);
void lb_openflow_session_set_group(lb_openflow_session *session, const lb_group *group);
void lb_openflow_session_delete_group(lb_openflow_session *session, uint32_t id);
