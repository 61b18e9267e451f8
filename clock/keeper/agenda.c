#include "clock/keeper/agenda.h"

#include <stdlib.h>

#include "common/memory.h"

static bool precedes(const lb_appointment *one, const lb_appointment *other)
{
    return one->time < other->time || (one->time == other->time && one->rank < other->rank);
}

static void put(lb_agenda *agenda, size_t position, lb_appointment appointment)
{
    agenda->heap[position] = appointment;
    appointment.event->position = position;
}

/* Fills the hole at `position`, moving it up or down until the appointment fits. */
static void sift(lb_agenda *agenda, size_t position, lb_appointment appointment)
{
    const lb_appointment *heap = agenda->heap;
    for (; position > 1 && precedes(&appointment, &heap[position / 2]); position /= 2)
        put(agenda, position, heap[position / 2]);
    for (size_t child = 0; (child = 2 * position) <= agenda->count; position = child) {
        child += child < agenda->count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &appointment))
            break;
        put(agenda, position, heap[child]);
    }
    put(agenda, position, appointment);
}

void lb_agenda_set(lb_agenda *agenda, lb_event *event, lb_time time)
{
    size_t position = event->position;
    if (time == LB_NEVER) {
        event->position = 0;
        if (position && position < agenda->count--)
            sift(agenda, position, agenda->heap[agenda->count + 1]);
        return;
    }
    if (!position)
        position = ++agenda->count;
    if (position >= agenda->room) {
        agenda->room = 2 * position;
        agenda->heap = lb_realloc(agenda->heap, agenda->room, sizeof *agenda->heap);
    }
    sift(agenda, position, (lb_appointment){time, event->rank, event});
}

void lb_agenda_clear(lb_agenda *agenda)
{
    free(agenda->heap);
    *agenda = (lb_agenda){0};
}
