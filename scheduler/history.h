/* Who ran where and when, in files of JSON lines that outlive the scheduler. A line is
 *   {"id", ...}                         a job, which replaces its earlier lines
 *   {"policy", "quantum"}               new settings
 *   {"job", "from"}                     a turn's beginning
 *   {"job", "to", "drained", "clean"}   and its end */
#pragma once

#include "scheduler/protocol.h"

#define LB_MAX_TURNS 10000 /* that are kept */

typedef struct {
    const char *folder;
    FILE *jobs, *turns;
    size_t turn_lines;
} lb_history;

/* Takes the settings and the last job's number from an earlier scheduler's lines. */
bool lb_history_open(lb_history *history, const char *folder, lb_gang_settings *settings,
                     uint32_t *last_job, lb_error *error);
void lb_history_append(lb_history *history, json_t *line); /* releases it */
void lb_history_close(lb_history *history);

/* The report's "schedule": what had not ended at `since`, in emulated seconds from then. NULL if
 * that is nothing. */
json_t *lb_history_read(const char *folder, lb_time since);

/* Turns the times of a job or a turn into emulated seconds from `since`. */
void lb_history_convert(json_t *entry, lb_time since);
