#include "common/process.h"
#include "testbed/cli/verbs.h"
#include "testbed/submit/scheduler_client.h"

/* All are told before any is waited for. One that fails does not keep the others alive. */
static void cancel_all(const lb_cluster *cluster, const uint32_t *jobs, size_t count, int *status)
{
    lb_channel *channels[LB_MAX_OPERANDS];
    lb_error errors[LB_MAX_OPERANDS];
    for (size_t i = 0; i < count; i++) {
        json_t *request = lb_gang_message("cancel", jobs[i]);
        if ((channels[i] = lb_scheduler_connect(cluster, &errors[i])))
            lb_channel_send(channels[i], request, &errors[i]); /* A failure shows again below. */
        json_decref(request);
    }
    for (size_t i = 0; i < count; i++) {
        json_t *reply = NULL;
        if (channels[i])
            lb_channel_receive(channels[i], LB_NEVER, &reply, &errors[i]);
        if (!reply || !lb_reply_ok(reply, &errors[i])) {
            lb_error_print(&errors[i]);
            *status = errors[i].bad_input ? LB_EXIT_BAD_INPUT : LB_EXIT_FAILURE;
        }
        json_decref(reply);
        lb_channel_close(channels[i]);
    }
}

static bool cancel(const lb_arguments *arguments, int *status, lb_error *error)
{
    uint32_t jobs[LB_MAX_OPERANDS];
    for (size_t i = 0; i < arguments->operand_count; i++)
        if (!lb_parse_job(arguments->operands[i], &jobs[i], error))
            return false;
    lb_cluster cluster;
    bool opened = lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error);
    if (opened)
        cancel_all(&cluster, jobs, arguments->operand_count, status);
    lb_cluster_close(&cluster);
    return opened;
}

const lb_verb lb_verb_cancel = {
    .name = "cancel",
    .usage = "JOB... [OPTIONS]",
    .summary = "End submitted jobs, and return when their ranks are gone",
    .example = "lambdabed cancel 3 4",
    .options = LB_TAKES(NAME),
    .least_operands = 1,
    .most_operands = LB_MAX_OPERANDS,
    .act = cancel,
};
