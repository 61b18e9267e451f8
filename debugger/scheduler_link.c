#include "debugger/scheduler_link.h"

#include "common/log.h"

void lb_debugger_tell(lb_debugger *session, const lb_gang_message *message)
{
    lb_gang_send(session->scheduler, message, &(lb_error){0});
}

bool lb_debugger_read_scheduler(lb_debugger *session, lb_error *error)
{
    for (lb_gang_message message; lb_gang_receive(session->scheduler, 0, &message, error);) {
        if (message.op == LB_GANG_NOTHING)
            return true;
        lb_debug("the scheduler says '%s'", lb_gang_op_name(message.op));
        if (message.op == LB_GANG_SLICE)
            session->has_slice = message.slice.on;
        session->has_slice |= message.op == LB_GANG_END; /* GDB has to see the ranks die. */
        session->is_out_of_patience |= message.op == LB_GANG_REMINDER;
        if (message.op == LB_GANG_IDLE && session->idle.op == LB_GANG_NOTHING)
            session->idle = message;
        else
            lb_gang_clear(&message);
    }
    return lb_fail(error, "the scheduler has gone, and the job with it");
}

bool lb_debugger_sync(lb_debugger *session, lb_time deadline, lb_error *error)
{
    lb_debugger_tell(session, LB_GANG_MESSAGE(LB_GANG_SYNC, session->job));
    for (lb_gang_message message; lb_gang_receive(session->scheduler, deadline, &message, error);) {
        if (message.op == LB_GANG_SYNC || message.op == LB_GANG_NOTHING)
            return true;
        lb_gang_clear(&message);
    }
    return false;
}
