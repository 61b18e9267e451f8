/* `lambdabed cancel` ends submitted jobs. */
#include "common/process.h"
#include "testbed/cli/verbs.h"
#include "testbed/submit/scheduler_client.h"

/* All requests are sent before any reply is awaited, so the jobs' grace periods run together. A
 * request that fails does not keep the other jobs alive. */
static void cancel_all(const lb_cluster *cluster, const uint32_t *jobs, size_t count, int *status)
{
    lb_channel *channels[LB_MAX_OPERANDS];
    lb_error errors[LB_MAX_OPERANDS];
    for (size_t i = 0; i < count; i++) {
        channels[i] = lb_scheduler_connect(cluster, &errors[i]);
        if (channels[i]) /* A failure to send shows again in the wait below. */
            lb_gang_send(channels[i], LB_GANG_MESSAGE(LB_GANG_CANCEL, jobs[i]), &errors[i]);
    }
    for (size_t i = 0; i < count; i++) {
        lb_gang_message reply;
        if (!channels[i] || !lb_gang_await(channels[i], LB_GANG_DONE, &reply, &errors[i])) {
            lb_error_print(&errors[i]);
            *status = errors[i].bad_input ? LB_EXIT_BAD_INPUT : LB_EXIT_FAILURE;
        }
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
    .min_operands = 1,
    .max_operands = LB_MAX_OPERANDS,
    .act = cancel,
};
