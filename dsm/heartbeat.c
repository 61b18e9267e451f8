#include "dsm/heartbeat.h"

#include <stddef.h>

#define PERIODS 6 /* in one timeout */

/* Periods are counted and not measured, so a long stop of this rank counts as only one. */
int lb_heartbeat_step(lb_heartbeat *heartbeat, lb_time now, bool waits)
{
    if (now < heartbeat->due)
        return -1;
    bool is_first = !heartbeat->due;
    heartbeat->due = heartbeat->timeout ? now + heartbeat->timeout / PERIODS : LB_NEVER;
    for (uint32_t rank = 0; rank < heartbeat->ranks && !is_first; rank++) {
        if (heartbeat->silent[rank] == PERIODS)
            return (int)rank;
        bool asks =
            rank != heartbeat->rank && (waits || rank == (heartbeat->rank + 1) % heartbeat->ranks);
        if (asks && !heartbeat->silent[rank])
            lb_dsm_send(&heartbeat->sender, LB_DSM_PING, rank, 0, NULL);
        heartbeat->silent[rank] += asks || heartbeat->silent[rank];
    }
    return -1;
}

void lb_heartbeat_receive(lb_heartbeat *heartbeat, lb_dsm_message message)
{
    if (message.type == LB_DSM_PING)
        lb_dsm_send(&heartbeat->sender, LB_DSM_PONG, message.peer, 0, NULL);
    else
        heartbeat->silent[message.peer] = 0;
}
