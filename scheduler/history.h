/* Which job ran where and when. The history is kept in files of JSON lines, so that it outlives the
 * scheduler, and so that init can read it for a report without asking the scheduler.
 *
 *   jobs    {"id", ...}                        a job, which replaces its earlier lines
 *           {"policy", "quantum"}              new settings
 *   turns   {"job", "from"}                    the beginning of a time slice
 *           {"job", "to", "drained", "clean"}  its end
 *
 * Times are nanoseconds on the cluster's clock. A full file `turns` is renamed to `turns.old`.
 * Readers skip a line that does not decode, since its writer may have died or be in its middle. */
#pragma once

#include "scheduler/protocol.h"

#define LB_MAX_TIME_SLICES 10000 /* that are kept */

typedef struct {
    uint32_t job;
    lb_time from, to;
    lb_time drained; /* when the next slice could begin */
    bool clean;      /* The drain was not given up. */
} lb_time_slice;

/* A line. Exactly one member is set. */
typedef struct {
    const lb_gang_job_record *job;
    const lb_gang_settings *settings;
    const lb_time_slice *slice_begun, *slice_ended;
} lb_history_entry;

typedef struct {
    const char *folder;
    FILE *jobs, *slices;
    size_t slice_lines;
} lb_history;

/* Takes the settings and the last job's number from an earlier scheduler's lines, if there are any.
 * That scheduler's jobs have died with it, and are recorded as ended. */
bool lb_history_open(lb_history *history, const char *folder, lb_gang_settings *settings,
                     uint32_t *last_job, lb_error *error);

/* A job's line also brings its permit (scheduler/permit.h) up to date. */
void lb_history_append(lb_history *history, lb_history_entry entry);
void lb_history_close(lb_history *history);

/* The report's "schedule": what had not ended at `since`, in emulated seconds from then. NULL if
 * that is nothing. It has one user's jobs, or with LB_NO_USER all. */
json_t *lb_history_read(const char *folder, lb_time since, uid_t user);

/* A job as users see it, with its times in emulated seconds from `since`. */
json_t *lb_history_job_json(const lb_gang_job_record *job, lb_time since);
