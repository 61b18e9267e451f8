#include "clock/keeper/thread_report.h"

#include <ctype.h>

#include "common/units.h"

/* The program can put anything into both of its texts. */
static void put_printable(FILE *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size && text[i] && text[i] != '\n'; i++)
        fputc(isprint((unsigned char)text[i]) ? text[i] : '?', out);
}

static void put_name(FILE *out, const lb_thread_slot *slot)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/task/%d/comm", slot->process, slot->thread);
    FILE *file = fopen(text, "re");
    if (file && fgets(text, sizeof text, file))
        put_printable(out, text, sizeof text);
    if (file)
        fclose(file);
}

static void put_wait(FILE *out, const lb_task *task, const lb_thread_slot *slot, lb_time now)
{
    const lb_wait *wait = &task->wait;
    if (wait->futex.address)
        fputs(" waits for a lock or a condition", out);
    else if (wait->for_neighbours)
        fputs(" waits for a message", out);
    else if (wait->for_descriptors)
        fputs(" waits for a descriptor", out);
    else
        fputs(wait->deadline == LB_NEVER ? " waits for a signal or a child" : " sleeps", out);
    if (slot->blocked.serial)
        fprintf(out, ", in system call %ld", slot->blocked.number);
    if (wait->deadline != LB_NEVER && !wait->for_neighbours)
        fprintf(out, ", for up to %s", lb_format_duration(wait->deadline - now).text);
}

void lb_thread_report(FILE *out, const char *host, const lb_task *task, const lb_thread_slot *slot,
                      lb_time now)
{
    fprintf(out, "%s ", host);
    put_name(out, slot);
    fprintf(out, " (thread %d)", slot->thread);
    if (slot->library_call[0]) {
        fputs(" in ", out);
        put_printable(out, slot->library_call, sizeof slot->library_call);
    }
    if (task->is_stopped)
        fputs(" is stopped", out);
    else if (task->state == LB_TASK_AWAY)
        fputs(" waits in the kernel, outside the clock", out);
    else if (lb_task_stalls(task))
        fputs(" runs, and the clock waits for it", out);
    else if (task->remaining > 0)
        fputs(" computes", out);
    else if (task->woken_by || task->wait.deadline <= now)
        fputs(" waits for its turn", out);
    else
        put_wait(out, task, slot, now);
    fputc('\n', out);
}
