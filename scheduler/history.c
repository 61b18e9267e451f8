#include "scheduler/history.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "common/files.h"
#include "common/membership.h"
#include "common/memory.h"
#include "scheduler/permit.h"

#define JOBS "jobs"
#define SLICES "turns"
#define OLD_SLICES "turns.old"

// clang-format off
static const lb_record_type slice_begun_type = LB_RECORD_TYPE(lb_time_slice,
    LB_FIELD(lb_time_slice, job),
    LB_FIELD(lb_time_slice, from));

static const lb_record_type slice_ended_type = LB_RECORD_TYPE(lb_time_slice,
    LB_FIELD(lb_time_slice, job),
    LB_FIELD(lb_time_slice, to),
    LB_FIELD(lb_time_slice, drained),
    LB_FIELD(lb_time_slice, clean));
// clang-format on

/* What has been read of the files. */
typedef struct {
    lb_gang_settings settings;
    lb_gang_job_record *jobs; /* Their ids count from 1, without gaps. */
    size_t job_count;
    lb_time_slice *slices;
    size_t slice_count;
    size_t *last_slice; /* by job: 1 more than its index, or 0 */
} contents;

static FILE *open_in(const char *folder, const char *name, const char *mode)
{
    return fopen(lb_path_of("%s/%s", folder, name).text, mode);
}

static void read_lines(const char *folder, const char *name, contents *into,
                       void (*take)(contents *, const json_t *))
{
    FILE *file = open_in(folder, name, "re");
    char *text = NULL;
    for (size_t room = 0; file && getline(&text, &room, file) > 0;) {
        json_t *line = json_loads(text, 0, NULL);
        take(into, line);
        json_decref(line);
    }
    free(text);
    if (file)
        fclose(file);
}

static void take_job_line(contents *all, const json_t *line)
{
    lb_error ignored;
    lb_gang_settings settings = {0};
    lb_gang_job_record job = {0};
    if (!lb_record_decode(&lb_gang_job_record_type, line, &job, &ignored)) {
        if (lb_record_decode(&lb_gang_settings_type, line, &settings, &ignored))
            all->settings = settings;
    } else if (job.id > 0 && job.id <= all->job_count) {
        lb_record_clear(&lb_gang_job_record_type, &all->jobs[job.id - 1]);
        all->jobs[job.id - 1] = job;
    } else {
        all->jobs = lb_grown(all->jobs, all->job_count, sizeof job);
        all->jobs[all->job_count++] = job;
    }
}

static void take_slice_line(contents *all, const json_t *line)
{
    lb_error ignored;
    lb_time_slice slice = {.to = LB_GANG_UNKNOWN, .drained = LB_GANG_UNKNOWN};
    bool begins = json_object_get(line, "from");
    if (!lb_record_decode(begins ? &slice_begun_type : &slice_ended_type, line, &slice, &ignored) ||
        slice.job == 0 || slice.job > all->job_count)
        return;
    size_t *last = &all->last_slice[slice.job - 1];
    if (begins) {
        all->slices = lb_grown(all->slices, all->slice_count, sizeof slice);
        all->slices[all->slice_count++] = slice;
        *last = all->slice_count;
    } else if (all->slices && *last) {
        slice.from = all->slices[*last - 1].from;
        all->slices[*last - 1] = slice;
    }
}

static void clear(contents *all)
{
    for (size_t i = 0; i < all->job_count; i++)
        lb_record_clear(&lb_gang_job_record_type, &all->jobs[i]);
    free(all->jobs);
    free(all->slices);
    free(all->last_slice);
}

/* A job's totals are up to date only in the line that is written at its end. */
static void forget_totals(lb_gang_job_record *job)
{
    job->slices = LB_GANG_UNKNOWN;
    job->run_time = LB_NEVER;
}

bool lb_history_open(lb_history *history, const char *folder, lb_gang_settings *settings,
                     uint32_t *last_job, lb_error *error)
{
    *history = (lb_history){folder, open_in(folder, JOBS, "ae"), open_in(folder, SLICES, "ae"), 0};
    if (!history->jobs || !history->slices)
        return lb_fail(error, "cannot write to %s: %s", folder, strerror(errno));
    contents all = {.settings = *settings};
    read_lines(folder, JOBS, &all, take_job_line);
    *settings = all.settings;
    *last_job = (uint32_t)all.job_count;
    for (size_t i = 0; i < all.job_count; i++) {
        lb_gang_job_record *job = &all.jobs[i];
        if (job->ended != LB_GANG_UNKNOWN)
            continue;
        job->ended = lb_now();
        forget_totals(job);
        lb_history_append(history, (lb_history_entry){.job = job});
    }
    clear(&all);
    return true;
}

static void rotate(lb_history *history)
{
    const char *folder = history->folder;
    bool renamed = rename(lb_path_of("%s/" SLICES, folder).text,
                          lb_path_of("%s/" OLD_SLICES, folder).text) == 0;
    FILE *fresh = renamed ? open_in(folder, SLICES, "ae") : NULL;
    if (fresh) {
        fclose(history->slices);
        history->slices = fresh;
    }
    history->slice_lines = 0;
}

static void write_line(FILE *file, const lb_record_type *type, const void *record)
{
    json_t *line = lb_record_encode(type, record);
    json_dumpf(line, file, JSON_COMPACT);
    putc('\n', file);
    fflush(file);
    json_decref(line);
}

void lb_history_append(lb_history *history, lb_history_entry entry)
{
    if ((entry.slice_begun || entry.slice_ended) && history->slice_lines++ > 2 * LB_MAX_TIME_SLICES)
        rotate(history);
    if (entry.job)
        lb_permit_update(history->folder, entry.job);
    if (entry.job)
        write_line(history->jobs, &lb_gang_job_record_type, entry.job);
    else if (entry.settings)
        write_line(history->jobs, &lb_gang_settings_type, entry.settings);
    else if (entry.slice_begun)
        write_line(history->slices, &slice_begun_type, entry.slice_begun);
    else
        write_line(history->slices, &slice_ended_type, entry.slice_ended);
}

void lb_history_close(lb_history *history)
{
    fclose(history->jobs);
    fclose(history->slices);
}

static json_t *seconds_json(lb_time time, lb_time since)
{
    return time == LB_GANG_UNKNOWN ? json_null() : json_real((double)(time - since) / LB_SECOND);
}

json_t *lb_history_job_json(const lb_gang_job_record *job, lb_time since)
{
    json_t *json = lb_record_encode(&lb_gang_job_record_type, job);
    json_object_set_new(json, "submitted", seconds_json(job->submitted, since));
    json_object_set_new(json, "started", seconds_json(job->started, since));
    json_object_set_new(json, "ended", seconds_json(job->ended, since));
    return json;
}

static bool had_ended(lb_time end, lb_time since)
{
    return end != LB_GANG_UNKNOWN && end < since;
}

static bool is_of(const lb_gang_job_record *job, uid_t user)
{
    return user == LB_NO_USER || user == job->user;
}

static json_t *jobs_json(const contents *all, lb_time since, uid_t user)
{
    json_t *jobs = json_array();
    for (size_t i = 0; i < all->job_count; i++) {
        lb_gang_job_record job = all->jobs[i];
        if (job.ended == LB_GANG_UNKNOWN)
            forget_totals(&job);
        if (!had_ended(job.ended, since) && is_of(&job, user))
            json_array_append_new(jobs, lb_history_job_json(&job, since));
    }
    return jobs;
}

/* A slice in which the scheduler died has no line for its end, and ends with its job. */
static json_t *slices_json(const contents *all, lb_time since, uid_t user)
{
    json_t *slices = json_array();
    size_t count = all->slice_count;
    for (size_t i = count - MIN(count, LB_MAX_TIME_SLICES); i < count; i++) {
        const lb_time_slice *slice = &all->slices[i];
        bool is_open = slice->to == LB_GANG_UNKNOWN;
        lb_time to = is_open ? all->jobs[slice->job - 1].ended : slice->to;
        if (!had_ended(to, since) && is_of(&all->jobs[slice->job - 1], user))
            json_array_append_new(
                slices, json_pack("{sI so so so so}", "job", (json_int_t)slice->job, "from",
                                  seconds_json(slice->from, since), "to", seconds_json(to, since),
                                  "drained", seconds_json(slice->drained, since), "clean",
                                  is_open ? json_null() : json_boolean(slice->clean)));
    }
    return slices;
}

json_t *lb_history_read(const char *folder, lb_time since, uid_t user)
{
    contents all = {0};
    read_lines(folder, JOBS, &all, take_job_line);
    all.last_slice = lb_calloc(all.job_count, sizeof *all.last_slice);
    read_lines(folder, OLD_SLICES, &all, take_slice_line);
    read_lines(folder, SLICES, &all, take_slice_line);
    json_t *jobs = jobs_json(&all, since, user);
    json_t *schedule = json_array_size(jobs) > 0 ? json_pack("{sO so}", "jobs", jobs, "turns",
                                                             slices_json(&all, since, user))
                                                 : NULL;
    json_decref(jobs);
    clear(&all);
    return schedule;
}
