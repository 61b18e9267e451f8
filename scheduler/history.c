#include "scheduler/history.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"

#define JOBS "jobs"
#define TURNS "turns"
#define OLD_TURNS "turns.old"

static FILE *open_in(const char *folder, const char *name, const char *mode)
{
    char *path = lb_format("%s/%s", folder, name);
    FILE *file = fopen(path, mode);
    free(path);
    return file;
}

static json_t *read_lines(json_t *lines, const char *folder, const char *name)
{
    FILE *file = open_in(folder, name, "re");
    char *text = NULL;
    for (size_t room = 0; file && getline(&text, &room, file) > 0;)
        json_array_append_new(lines, json_loads(text, 0, NULL));
    free(text);
    if (file)
        fclose(file);
    return lines;
}

static void set_once(json_t *object, const char *key, json_t *value)
{
    if (json_is_null(json_object_get(object, key)))
        json_object_set(object, key, value);
    json_decref(value);
}

static json_t *read_jobs(const char *folder, lb_gang_settings *settings)
{
    json_t *lines = read_lines(json_array(), folder, JOBS);
    json_t *jobs = json_array();
    size_t index = 0;
    json_t *line = NULL;
    json_array_foreach (lines, index, line) {
        size_t id = (size_t)lb_json_integer(line, "id"); /* They count from 1, without gaps. */
        if (id > json_array_size(jobs))
            json_array_append(jobs, line);
        else if (id > 0)
            json_array_set(jobs, id - 1, line);
        else if (settings)
            *settings = (lb_gang_settings){strcmp(lb_json_text(line, "policy"), "fcfs") == 0,
                                           lb_json_integer(line, "quantum")};
    }
    json_decref(lines);
    return jobs;
}

/* The jobs of an earlier scheduler have ended with it. */
bool lb_history_open(lb_history *history, const char *folder, lb_gang_settings *settings,
                     uint32_t *last_job, lb_error *error)
{
    *history = (lb_history){folder, open_in(folder, JOBS, "ae"), open_in(folder, TURNS, "ae"), 0};
    if (!history->jobs || !history->turns)
        return lb_fail(error, "cannot write to %s: %s", folder, strerror(errno));
    json_t *jobs = read_jobs(folder, settings);
    *last_job = (uint32_t)json_array_size(jobs);
    size_t index = 0;
    json_t *job = NULL;
    json_array_foreach (jobs, index, job)
        if (json_is_null(json_object_get(job, "ended")))
            lb_history_append(history, lb_gang_with(json_copy(job), "{sI sn sn}", "ended",
                                                    (json_int_t)lb_now(), "turns", "run_seconds"));
    json_decref(jobs);
    return true;
}

static void rotate(lb_history *history)
{
    char *paths[] = {lb_format("%s/" TURNS, history->folder),
                     lb_format("%s/" OLD_TURNS, history->folder)};
    FILE *fresh = rename(paths[0], paths[1]) == 0 ? open_in(history->folder, TURNS, "ae") : NULL;
    if (fresh) {
        fclose(history->turns);
        history->turns = fresh;
    }
    history->turn_lines = 0;
    free(paths[0]);
    free(paths[1]);
}

void lb_history_append(lb_history *history, json_t *line)
{
    bool is_turn = json_object_get(line, "job");
    if (is_turn && history->turn_lines++ > 2 * LB_MAX_TURNS)
        rotate(history);
    FILE *file = is_turn ? history->turns : history->jobs;
    json_dumpf(line, file, JSON_COMPACT);
    putc('\n', file);
    fflush(file);
    json_decref(line);
}

void lb_history_close(lb_history *history)
{
    fclose(history->jobs);
    fclose(history->turns);
}

void lb_history_convert(json_t *entry, lb_time since)
{
    static const char *const times[] = {"submitted", "started", "ended", "from", "to", "drained"};
    for (size_t i = 0; i < LB_COUNT(times); i++)
        if (json_is_integer(json_object_get(entry, times[i])))
            json_object_set_new(
                entry, times[i],
                json_real((double)(lb_json_integer(entry, times[i]) - since) / LB_SECOND));
}

static json_t *read_turns(const char *folder, const json_t *jobs)
{
    json_t *lines = read_lines(read_lines(json_array(), folder, OLD_TURNS), folder, TURNS);
    json_t *turns = json_array();
    json_t **open = lb_calloc(json_array_size(jobs), sizeof(json_t *)); /* by job */
    size_t index = 0;
    json_t *line = NULL;
    json_array_foreach (lines, index, line) {
        size_t job = (size_t)lb_json_integer(line, "job") - 1;
        if (job < json_array_size(jobs) && json_object_get(line, "from")) {
            open[job] = json_pack("{sI sO sn sn sn}", "job", (json_int_t)job + 1, "from",
                                  json_object_get(line, "from"), "to", "drained", "clean");
            json_array_append_new(turns, open[job]);
        } else if (job < json_array_size(jobs) && open[job]) {
            json_object_update(open[job], line);
        }
    }
    for (size_t job = 0; job < json_array_size(jobs); job++)
        set_once(open[job], "to", json_incref(json_object_get(json_array_get(jobs, job), "ended")));
    free(open);
    json_decref(lines);
    return turns;
}

/* Releases the entries, and returns the last so many that had not ended. */
static json_t *those_since(json_t *entries, const char *end, size_t most, lb_time since)
{
    json_t *kept = json_array();
    size_t count = json_array_size(entries);
    for (size_t i = count - MIN(count, most); i < count; i++) {
        json_t *entry = json_array_get(entries, i);
        if (json_is_null(json_object_get(entry, end)) || lb_json_integer(entry, end) >= since)
            json_array_append(kept, entry);
        lb_history_convert(entry, since);
    }
    json_decref(entries);
    return kept;
}

json_t *lb_history_read(const char *folder, lb_time since)
{
    json_t *jobs = read_jobs(folder, NULL);
    json_t *turns = those_since(read_turns(folder, jobs), "to", LB_MAX_TURNS, since);
    jobs = those_since(jobs, "ended", SIZE_MAX, since);
    size_t index = 0;
    json_t *job = NULL;
    json_array_foreach (jobs, index, job)
        if (json_is_null(json_object_get(job, "ended"))) /* The totals are written at its end. */
            lb_gang_with(job, "{sn sn}", "turns", "run_seconds");
    bool any = json_array_size(jobs) > 0;
    json_t *schedule = any ? json_pack("{sO sO}", "jobs", jobs, "turns", turns) : NULL;
    json_decref(jobs);
    json_decref(turns);
    return schedule;
}
