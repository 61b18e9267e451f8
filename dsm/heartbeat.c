#include "dsm/heartbeat.h"

#include <stddef.h>

#define SLICES 6

/* Slices are counted, not measured, so that time for which the job was stopped is no silence. */
int lb_life_tend(lb_life *life, lb_time now, bool waits)
{
    if (now < life->due)
        return -1;
    bool is_first = !life->due;
    life->due = life->patience ? now + life->patience / SLICES : LB_NEVER;
    for (uint32_t rank = 0; rank < life->ranks && !is_first; rank++) {
        if (life->silent[rank] == SLICES)
            return (int)rank;
        bool asks = rank != life->rank && (waits || rank == (life->rank + 1) % life->ranks);
        if (asks && !life->silent[rank])
            lb_dsm_send(&life->outlet, LB_DSM_PING, rank, 0, NULL);
        life->silent[rank] += asks || life->silent[rank];
    }
    return -1;
}

void lb_life_receive(lb_life *life, lb_dsm_message message)
{
    if (message.type == LB_DSM_PING)
        lb_dsm_send(&life->outlet, LB_DSM_PONG, message.peer, 0, NULL);
    else
        life->silent[message.peer] = 0;
}
