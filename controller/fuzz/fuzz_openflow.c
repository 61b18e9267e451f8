/* All that a switch can say: as one message, as a table's entries, and as a session's stream. */
#include "common/tests/fuzz.h"
#include "controller/openflow/session.h"

static void read_entries(lb_bytes body)
{
    lb_of_flow_entry flow;
    uint32_t port = 0;
    bool down = false;
    struct evbuffer *output = evbuffer_new();
    for (lb_bytes rest = body; lb_of_take_flow(&rest, &flow);)
        lb_of_put_delete_entry(output, 1, &flow);
    for (lb_bytes rest = body; lb_of_take_group(&rest, &(lb_of_group_entry){0});)
        ;
    for (lb_bytes rest = body; lb_of_take_port_state(&rest, &port, &down);)
        ;
    evbuffer_free(output);
}

static void hold_session(lb_bytes said)
{
    struct evbuffer *input = evbuffer_new();
    struct evbuffer *output = evbuffer_new();
    lb_openflow_session *session = lb_openflow_session_new(output, 0);
    lb_of_put_hello(input, 1);
    evbuffer_add(input, said.data, said.size);
    lb_openflow_session_event event;
    while (lb_openflow_session_next(session, input, 0, &event) &&
           event.kind != LB_OPENFLOW_SESSION_BROKEN) {
        if (event.kind == LB_OPENFLOW_SESSION_ANSWER)
            read_entries(event.answer);
        for (int question = 0; event.kind == LB_OPENFLOW_SESSION_READY && question < LB_QUESTIONS;
             question++)
            lb_openflow_session_ask(session, question);
    }
    lb_openflow_session_free(session);
    evbuffer_free(input);
    evbuffer_free(output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    lb_bytes bytes = {data, size};
    lb_of_message message;
    if (lb_of_decode(bytes, &message))
        read_entries(message.body);
    read_entries(bytes);
    hold_session(bytes);
    return 0;
}
