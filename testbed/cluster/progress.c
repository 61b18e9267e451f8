#include "testbed/cluster/progress.h"

#include "common/abi/state_folder.h"
#include "common/files.h"
#include "common/ipc/fd_message.h"
#include "common/log.h"

#define PERIOD (30 * LB_SECOND)
#define SLOW 2 /* real seconds for an emulated one */

/* On a connection of its own, since the command's is waiting for its status. 0 on a failure. */
static lb_time emulated_now(const char *cluster)
{
    lb_error ignored;
    int init = lb_state_connect(cluster, LB_STATE_INIT_SOCKET);
    json_t *reply =
        init < 0 ? NULL
                 : lb_fd_message_call(init, json_pack("{ss}", "op", "clock"), NULL, &ignored);
    lb_time now = lb_json_integer(reply, "now");
    json_decref(reply);
    lb_close(&init);
    return now;
}

lb_time lb_progress_line_tend(lb_progress_line *line)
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
