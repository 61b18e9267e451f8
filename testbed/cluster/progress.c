#include "testbed/cluster/progress.h"

#include "common/abi/state_folder.h"
#include "common/files.h"
#include "common/log.h"
#include "testbed/init/protocol.h"

#define PERIOD (30 * LB_SECOND)
#define START_PERIOD (10 * LB_SECOND)
#define SLOW 2 /* real seconds for an emulated one */

/* On a connection of its own, since the command's is waiting for its status. 0 on a failure. */
static lb_time emulated_now(const char *cluster)
{
    lb_init_request request = {.operation = LB_INIT_CLOCK};
    lb_init_reply reply;
    int init = lb_state_connect(cluster, LB_STATE_INIT_SOCKET);
    bool answered = init >= 0 && lb_init_call(init, &request, &reply, NULL, &(lb_error){0});
    lb_close(&init);
    return answered ? reply.clock.now : 0;
}

lb_time lb_progress_line_update(lb_progress_line *line)
{
    lb_time now = lb_now();
    if (!line->cluster || now < line->due)
        return line->cluster ? line->due : LB_NEVER;
    lb_time emulated = emulated_now(line->cluster);
    if (!line->due) {
        line->began = now;
        line->emulated_began = emulated;
    }
    emulated -= line->emulated_began;
    if (emulated >= 0 && now - line->began > SLOW * emulated)
        lb_log("%.3g s emulated in %.0f s", (double)emulated / LB_SECOND,
               (double)(now - line->began) / LB_SECOND);
    return line->due = now + PERIOD;
}

lb_start_progress lb_start_progress_begin(lb_time now)
{
    return (lb_start_progress){now, now + START_PERIOD};
}

bool lb_start_progress_is_due(lb_start_progress *progress, lb_time now)
{
    if (now < progress->due)
        return false;
    progress->due = now + START_PERIOD;
    return true;
}

lb_step lb_start_step(const char *of_driver, const lb_network_status *status)
{
    lb_step step = {"the standing circuits or the ring are being set up"};
    size_t programmed = 0;
    for (size_t i = 0; i < status->switch_count; i++)
        programmed += status->switches[i].programmed;
    if (!status->answered)
        snprintf(step.text, sizeof step.text, "%s", *of_driver ? of_driver : "Mininet is starting");
    else if (programmed < status->switch_count)
        snprintf(step.text, sizeof step.text, "%zu of %zu switches are programmed", programmed,
                 status->switch_count);
    return step;
}
