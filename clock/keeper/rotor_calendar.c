#include "clock/keeper/rotor_calendar.h"

#include <assert.h>
#include <sys/param.h>

int64_t lb_rotor_turn_at(const lb_rotor *rotor, lb_time time)
{
    lb_time since = MAX(time - rotor->epoch, 0);
    lb_time within = since % rotor->cycle;
    uint32_t low = 0;
    for (uint32_t high = rotor->slices - 1; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (rotor->ends[middle] <= within)
            low = middle + 1;
        else
            high = middle;
    }
    return since / rotor->cycle * rotor->slices + low;
}

lb_time lb_rotor_end_of(const lb_rotor *rotor, int64_t turn)
{
    return rotor->epoch + turn / rotor->slices * rotor->cycle + rotor->ends[turn % rotor->slices];
}

lb_time lb_rotor_length_of(const lb_rotor *rotor, int64_t turn)
{
    assert(rotor->slices > 0);
    const lb_time *end = &rotor->ends[turn % rotor->slices];
    return *end - (end > rotor->ends ? end[-1] : 0) - rotor->topology->optical.setup;
}

lb_time lb_rotor_start_of(const lb_rotor *rotor, int64_t turn)
{
    return lb_rotor_end_of(rotor, turn) - lb_rotor_length_of(rotor, turn);
}

const lb_rotor_port *lb_rotor_partner(const lb_rotor_port *one, int64_t turn)
{
    const lb_rotor *rotor = one->rotor;
    uint32_t partner =
        rotor->partners[turn % rotor->slices * rotor->port_count + (one - rotor->ports)];
    return partner == LB_NO_ROTOR_PORT ? NULL : &rotor->ports[partner];
}

uint32_t lb_rotor_turns_until(const lb_rotor *rotor, int64_t turn, uint32_t slice)
{
    return (uint32_t)((slice + rotor->slices - 1 - turn % rotor->slices) % rotor->slices) + 1;
}
