/* Which of the machine's processors the timekeeper and the threads that compute run on.
 *
 * Waking another processor costs several times a switch on the same one. So the timekeeper stays on
 * a home processor, and threads that take short turns join it there. This only affects speed. */
#pragma once

#include <sched.h>

#include "clock/page.h"
#include "clock/real_time.h"

typedef struct {
    lb_clock_page *page;
    cpu_set_t all;
    lb_real_time reviewed;
    lb_time delay; /* for which the timekeeper had waited for its processor by then */
} lb_processors;

/* Call before starting any thread that is to run on all processors. */
lb_processors lb_processors_find(lb_clock_page *page);

/* Makes the timekeeper's present processor the home. */
void lb_processors_choose_home(lb_processors *processors);

/* Now and then moves the home away from a processor that others keep busy. */
void lb_processors_review_home(lb_processors *processors, lb_real_time now);

/* Threads begin to compute at home, and the kernel leaves other processors idle until its next
 * tick. So a survey is shown each running thread, and then moves one to a processor that has none.
 */
typedef struct {
    cpu_set_t vacant;
    lb_thread_slot *movable; /* It shares its processor, or is at home. */
    pid_t movable_process, movable_thread;
} lb_load_survey;

void lb_load_survey_add(lb_load_survey *survey, const lb_processors *processors,
                        lb_thread_slot *own, pid_t process, pid_t thread);
void lb_load_survey_balance(lb_load_survey *survey, const lb_processors *processors,
                            bool is_home_busy);
