#include "clock/keeper/processors.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HOME_REVIEW_PAUSE (250 * LB_MILLISECOND)

static bool pin(pid_t thread, int processor)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(processor, &only);
    return sched_setaffinity(thread, sizeof only, &only) == 0;
}

static void move_home(const lb_processors *processors, int processor)
{
    if (pin(getpid(), processor))
        processors->page->home = (uint32_t)processor;
}

lb_processors lb_processors_find(lb_clock_page *page)
{
    lb_processors processors = {.page = page};
    sched_getaffinity(0, sizeof processors.all, &processors.all);
    return processors;
}

void lb_processors_choose_home(lb_processors *processors)
{
    move_home(processors, sched_getcpu());
    /* Then a thread that rings the doorbell gets to sleep before the timekeeper runs. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}

static lb_time keeper_delay(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/schedstat", "re");
    char *second = file && fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
    if (file)
        fclose(file);
    return second ? strtoll(second, NULL, 10) : 0;
}

/* Two clusters with one home would leave other processors idle. Each moves by chance, or they
 * would move together. */
void lb_processors_review_home(lb_processors *processors, lb_real_time now)
{
    lb_time period = lb_real_between(processors->reviewed, now);
    if (period < HOME_REVIEW_PAUSE)
        return;
    lb_time delay = keeper_delay();
    bool crowded = delay - processors->delay > period / 3;
    processors->delay = delay;
    processors->reviewed = now;
    int chosen = (int)(now.nanoseconds / LB_MICROSECOND % CPU_COUNT(&processors->all));
    for (int processor = 0; crowded && processor < CPU_SETSIZE; processor++)
        if (CPU_ISSET(processor, &processors->all) && chosen-- == 0)
            move_home(processors, processor);
}

void lb_load_survey_add(lb_load_survey *survey, const lb_processors *processors,
                        lb_thread_slot *own, pid_t process, pid_t thread)
{
    uint32_t processor = own->processor;
    if (processor >= CPU_SETSIZE || own->is_launching)
        return;
    if (!CPU_ISSET(processor, &survey->vacant) || processor == processors->page->home) {
        survey->movable = own;
        survey->movable_process = process;
        survey->movable_thread = thread;
    }
    CPU_CLR(processor, &survey->vacant);
}

/* A slot can name any thread, so the kernel is asked whether that is one of its process's. */
void lb_load_survey_balance(lb_load_survey *survey, const lb_processors *processors,
                            bool is_home_busy)
{
    if (is_home_busy)
        CPU_CLR(processors->page->home % CPU_SETSIZE, &survey->vacant);
    for (int processor = 0; survey->movable && processor < CPU_SETSIZE; processor++) {
        if (CPU_ISSET(processor, &survey->vacant) &&
            tgkill(survey->movable_process, survey->movable_thread, 0) == 0 &&
            pin(survey->movable_thread, processor)) {
            survey->movable->processor = (uint32_t)processor;
            sched_setaffinity(survey->movable_thread, sizeof processors->all, &processors->all);
            return;
        }
    }
}
