#include "controller/openflow/session.h"

#include <assert.h>

#include "common/memory.h"

typedef enum {
    AWAITING_HELLO,
    AWAITING_FEATURES,
    RUNNING,
    ENDED,
} session_phase;

typedef struct {
    bool open;
    uint32_t xid;
    struct evbuffer *answer;
} question_slot;

struct lb_openflow_session {
    struct evbuffer *output;
    session_phase phase;
    uint32_t xid;
    lb_time deadline;
    bool probing;
    question_slot questions[LB_QUESTIONS];
    struct evbuffer *port_status; /* the body of the last such message */
    bool has_error;               /* The switch has sent an error since the last barrier. */
    lb_error first_error;
};

lb_openflow_session *lb_openflow_session_new(struct evbuffer *output, lb_time now)
{
    lb_openflow_session *session = lb_malloc(sizeof *session);
    *session = (lb_openflow_session){.output = output,
                                     .port_status = evbuffer_new(),
                                     .deadline = now + LB_OPENFLOW_SESSION_TIMEOUT};
    for (size_t i = 0; i < LB_QUESTIONS; i++)
        session->questions[i].answer = evbuffer_new();
    lb_of_put_hello(output, ++session->xid);
    return session;
}

void lb_openflow_session_free(lb_openflow_session *session)
{
    for (size_t i = 0; i < LB_QUESTIONS; i++)
        evbuffer_free(session->questions[i].answer);
    evbuffer_free(session->port_status);
    free(session);
}

/* The functions below return whether they have filled the event. */

static bool end(lb_openflow_session *session, lb_openflow_session_event *event, const char *cause)
{
    session->phase = ENDED;
    session->deadline = LB_NEVER;
    event->kind = LB_OPENFLOW_SESSION_BROKEN;
    lb_error_set(&event->error, false, "%s", cause);
    return true;
}

static lb_question find_question(const lb_openflow_session *session, uint32_t xid)
{
    lb_question question = 0;
    while (question < LB_QUESTIONS &&
           !(session->questions[question].open && session->questions[question].xid == xid))
        question++;
    return question;
}

static bool close_question(lb_openflow_session *session, lb_question question,
                           lb_openflow_session_event_kind kind, lb_openflow_session_event *event)
{
    question_slot *slot = &session->questions[question];
    slot->open = false;
    event->kind = kind;
    event->question = question;
    event->answer =
        (lb_bytes){evbuffer_pullup(slot->answer, -1), evbuffer_get_length(slot->answer)};
    if (question == LB_ASK_BARRIER && session->has_error) {
        session->has_error = false;
        event->kind = LB_OPENFLOW_SESSION_REFUSAL;
        event->error = session->first_error;
    }
    return true;
}

static bool on_hello(lb_openflow_session *session, const lb_of_message *message,
                     lb_openflow_session_event *event)
{
    if (message->type != LB_OF_HELLO)
        return end(session, event, "it did not begin with an OpenFlow hello");
    if (!message->offers_1_3) {
        lb_of_put_hello_failed(session->output, message->xid);
        return end(session, event, "it does not offer OpenFlow 1.3; add that to its protocols");
    }
    lb_of_put(session->output, LB_OF_FEATURES_REQUEST, ++session->xid, (lb_bytes){0});
    session->phase = AWAITING_FEATURES;
    return false;
}

static bool on_features(lb_openflow_session *session, const lb_of_message *message,
                        lb_openflow_session_event *event)
{
    if (session->phase != AWAITING_FEATURES)
        return false;
    session->phase = RUNNING;
    event->kind = LB_OPENFLOW_SESSION_READY;
    event->datapath_id = message->datapath_id;
    return true;
}

static bool on_error(lb_openflow_session *session, const lb_of_message *message,
                     lb_openflow_session_event *event)
{
    lb_error_set(&event->error, false, "%s (OpenFlow error type %u, code %u)",
                 lb_of_error_name(message->error_type), message->error_type, message->error_code);
    if (session->phase != RUNNING)
        return end(session, event, event->error.text);
    lb_question question = find_question(session, message->xid);
    if (question != LB_QUESTIONS)
        return close_question(session, question, LB_OPENFLOW_SESSION_REFUSAL, event);
    if (!session->has_error)
        session->first_error = event->error;
    session->has_error = true;
    event->kind = LB_OPENFLOW_SESSION_ERROR;
    return true;
}

static lb_of_subject subject_of(lb_question question)
{
    return question == LB_ASK_FLOWS    ? LB_OF_FLOW_STATS
           : question == LB_ASK_GROUPS ? LB_OF_GROUP_DESCRIPTIONS
                                       : LB_OF_PORT_STATES;
}

static bool fits(const lb_of_message *reply, lb_question question)
{
    if (question == LB_ASK_BARRIER)
        return reply->type == LB_OF_BARRIER_REPLY;
    return reply->type == LB_OF_MULTIPART_REPLY && reply->subject == subject_of(question);
}

static bool on_reply(lb_openflow_session *session, const lb_of_message *message,
                     lb_openflow_session_event *event)
{
    lb_question question = find_question(session, message->xid);
    if (question == LB_QUESTIONS || !fits(message, question))
        return end(session, event, "it answered a question that was not asked");
    struct evbuffer *answer = session->questions[question].answer;
    if (evbuffer_get_length(answer) + message->body.size > LB_OPENFLOW_SESSION_MAX_ANSWER)
        return end(session, event, "its answer is longer than 16 MiB");
    evbuffer_add(answer, message->body.data, message->body.size);
    return !message->more && close_question(session, question, LB_OPENFLOW_SESSION_ANSWER, event);
}

static bool on_port_status(lb_openflow_session *session, const lb_of_message *message,
                           lb_openflow_session_event *event)
{
    evbuffer_drain(session->port_status, evbuffer_get_length(session->port_status));
    evbuffer_add(session->port_status, message->body.data, message->body.size);
    event->kind = LB_OPENFLOW_SESSION_ANSWER;
    event->question = LB_ASK_PORT_STATES;
    event->answer = (lb_bytes){evbuffer_pullup(session->port_status, -1), message->body.size};
    return session->phase == RUNNING;
}

static bool on_message(lb_openflow_session *session, lb_bytes bytes,
                       lb_openflow_session_event *event)
{
    lb_of_message message;
    if (!lb_of_decode(bytes, &message))
        return end(session, event, "it sent a malformed OpenFlow message");
    if (session->phase == AWAITING_HELLO)
        return on_hello(session, &message, event);
    if (message.type == LB_OF_ERROR) /* "Hello failed" comes in the sender's own version. */
        return on_error(session, &message, event);
    if (message.version != LB_OF_VERSION)
        return end(session, event, "it sent a message that is not OpenFlow 1.3");
    switch (message.type) {
    case LB_OF_ECHO_REQUEST:
        lb_of_put(session->output, LB_OF_ECHO_REPLY, message.xid, message.body);
        return false;
    case LB_OF_FEATURES_REPLY:
        return on_features(session, &message, event);
    case LB_OF_MULTIPART_REPLY:
    case LB_OF_BARRIER_REPLY:
        return on_reply(session, &message, event);
    case LB_OF_PORT_STATUS:
        return on_port_status(session, &message, event);
    default: /* Echo replies only show that it lives. */
        return false;
    }
}

static bool on_deadline(lb_openflow_session *session, lb_time now, lb_openflow_session_event *event)
{
    if (session->phase != RUNNING || session->probing)
        return end(session, event, "it does not answer");
    lb_of_put(session->output, LB_OF_ECHO_REQUEST, ++session->xid, (lb_bytes){0});
    session->probing = true;
    session->deadline = now + LB_OPENFLOW_SESSION_TIMEOUT;
    return false;
}

/* The size of the first message if all of it is there, and otherwise 0. */
static size_t whole_message(struct evbuffer *input)
{
    uint8_t header[LB_OF_HEADER_SIZE];
    if (evbuffer_copyout(input, header, sizeof header) != sizeof header)
        return 0;
    size_t size = lb_of_size(header);
    if (size < sizeof header)
        return sizeof header; /* which the decoder refuses */
    return size <= evbuffer_get_length(input) ? size : 0;
}

bool lb_openflow_session_next(lb_openflow_session *session, struct evbuffer *input, lb_time now,
                              lb_openflow_session_event *event)
{
    for (size_t size; session->phase != ENDED && (size = whole_message(input)) > 0;) {
        lb_bytes bytes = {evbuffer_pullup(input, (ev_ssize_t)size), size};
        bool happened = on_message(session, bytes, event);
        evbuffer_drain(input, size);
        if (session->phase == RUNNING) {
            session->probing = false;
            session->deadline = now + LB_OPENFLOW_SESSION_PROBE_AFTER;
        }
        if (happened)
            return true;
    }
    return now >= session->deadline && on_deadline(session, now, event);
}

lb_time lb_openflow_session_deadline(const lb_openflow_session *session)
{
    return session->deadline;
}

bool lb_openflow_session_awaits_answer(const lb_openflow_session *session)
{
    bool awaits = session->phase < RUNNING;
    for (size_t i = 0; i < LB_QUESTIONS; i++)
        awaits |= session->questions[i].open;
    return awaits;
}

void lb_openflow_session_ask(lb_openflow_session *session, lb_question question)
{
    question_slot *slot = &session->questions[question];
    assert(!slot->open);
    slot->open = true;
    slot->xid = ++session->xid;
    evbuffer_drain(slot->answer, evbuffer_get_length(slot->answer));
    if (question == LB_ASK_BARRIER)
        lb_of_put(session->output, LB_OF_BARRIER_REQUEST, slot->xid, (lb_bytes){0});
    else
        lb_of_put_stats_request(session->output, slot->xid, subject_of(question));
}

void lb_openflow_session_add_flow(lb_openflow_session *session, const lb_flow *flow)
{
    lb_of_put_add(session->output, ++session->xid, flow);
}

void lb_openflow_session_delete_flow(lb_openflow_session *session, const lb_flow *flow)
{
    lb_of_put_delete(session->output, ++session->xid, flow);
}

void lb_openflow_session_delete_entry(lb_openflow_session *session, const lb_of_flow_entry *entry)
{
    lb_of_put_delete_entry(session->output, ++session->xid, entry);
}

void lb_openflow_session_set_group(lb_openflow_session *session, const lb_group *group)
{
    lb_of_put_group(session->output, ++session->xid, group);
}

void lb_openflow_session_delete_group(lb_openflow_session *session, uint32_t id)
{
    lb_of_put_delete_group(session->output, ++session->xid, id);
}
