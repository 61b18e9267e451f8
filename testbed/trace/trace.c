#include "testbed/trace/trace.h"

#include <fnmatch.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"
#include "testbed/report/logs.h"
#include "testbed/report/output_file.h"
#include "testbed/spread/spools.h"
#include "testbed/trace/chrome.h"
#include "testbed/trace/otf2_archive.h"
#include "testbed/trace/path_parts.h"
#include "testbed/trace/report_timeline.h"

#define MAX_STEPS 100000 /* of all critical paths together */
#define MIN_STEPS 100    /* of one */
#define MAX_ANNOUNCED_JOBS 10

static bool is_otf2(const char *path)
{
    return fnmatch("*" LB_OTF2_SUFFIX, path, 0) == 0;
}

/* The suffix is demanded, or `mpirun --trace ./solver` would replace the program. */
bool lb_trace_check_path(const char *path, lb_user writer, lb_error *error)
{
    if (!path)
        return true;
    if (!is_otf2(path) && fnmatch("*.json", path, FNM_CASEFOLD) != 0 && !lb_output_is_stream(path))
        return lb_bad_input(error,
                            "--trace: '%s' does not say which format to write; end it in .json for "
                            "Chrome's trace format, or in " LB_OTF2_SUFFIX " for OTF2",
                            LB_SHOWN_PATH(path));
    bool ok =
        lb_output_check_path(LB_OUTPUT_TRACE, path, writer, error) &&
        (!is_otf2(path) || (lb_user_borrow(writer, error) && lb_otf2_check_path(path, error)));
    lb_user_return();
    return ok;
}

static bool fetch_spool(const lb_cluster *cluster, lb_init_reply *reply, int *spool,
                        lb_error *error)
{
    return lb_init_call(cluster->socket, &(lb_init_request){.operation = LB_INIT_TRACE}, reply,
                        spool, error);
}

bool lb_trace_begin(const lb_cluster *cluster, lb_error *error)
{
    int spool = -1;
    bool begun = fetch_spool(cluster, NULL, &spool, error);
    lb_close(&spool);
    return begun;
}

static void add_circuits(lb_recording *recording, const lb_cluster *cluster)
{
    lb_circuit_lives all = lb_network_history_circuits(cluster);
    recording->circuits.items = all.items;
    for (size_t i = 0; i < all.count; i++) {
        lb_circuit_life life = all.items[i];
        if (life.gone > recording->since)
            all.items[recording->circuits.count++] = (lb_circuit_life){
                life.hosts, lb_recording_time(recording, life.wanted),
                lb_recording_time(recording, life.began), lb_recording_time(recording, life.up),
                lb_recording_time(recording, life.gone)};
    }
}

static lb_time time_of(const lb_recording *recording, double seconds)
{
    return isnan(seconds)
               ? recording->length
               : lb_recording_time(recording, recording->since + llround(seconds * LB_SECOND));
}

static void add_slices(lb_recording *recording, const lb_cluster *cluster)
{
    json_t *json = NULL;
    lb_logs_read_schedule(cluster, recording->since, &json, &(lb_error){0});
    lb_reported_schedule schedule = {0};
    lb_record_decode(&lb_reported_schedule_type, json, &schedule, &(lb_error){0});
    recording->slices = lb_calloc(schedule.slice_count, sizeof *recording->slices);
    recording->slice_count = schedule.slice_count;
    for (size_t i = 0; i < schedule.slice_count; i++) {
        const lb_reported_time_slice *slice = &schedule.slices[i];
        recording->slices[i] = (lb_traced_slice){slice->job, time_of(recording, slice->from),
                                                 time_of(recording, slice->to)};
    }
    recording->slices_known_from = schedule.slice_count ? recording->slices[0].begin : LB_NEVER;
    lb_record_clear(&lb_reported_schedule_type, &schedule);
    json_decref(json);
}

static void find_paths(const lb_recording *recording, lb_job_list *jobs, lb_critical_path *paths)
{
    for (uint32_t i = 0; i < jobs->count; i++) {
        if (isnan(jobs->items[i].seconds))
            continue;
        paths[i] = lb_critical_path_find(recording, i, MAX(MAX_STEPS / jobs->count, MIN_STEPS));
        jobs->items[i].critical_path = paths[i].parts;
        jobs->items[i].critical_path_count = paths[i].part_count;
    }
}

typedef struct {
    const lb_recording *recording;
    lb_annotations annotations;
} content;

static void print_chrome(FILE *out, const void *context)
{
    const content *trace = context;
    lb_chrome_trace_print(out, trace->recording, &trace->annotations);
}

static bool save(const lb_trace_request *request, const lb_recording *recording,
                 const lb_critical_path *paths, lb_error *error)
{
    content trace = {recording, lb_annotations_of(recording, paths)};
    sighandler_t usual = signal(SIGPIPE, SIG_IGN); /* The report is yet to be written. */
    bool saved =
        lb_user_borrow(request->writer, error) &&
        (is_otf2(request->path)
             ? lb_otf2_save(request->path, recording, &trace.annotations, error)
             : lb_output_print(LB_OUTPUT_TRACE, request->path, print_chrome, &trace, error));
    lb_user_return();
    signal(SIGPIPE, usual);
    lb_annotations_clear(&trace.annotations);
    return saved;
}

bool lb_trace_conclude(const lb_cluster *cluster, const lb_trace_request *request,
                       lb_run_report *report, lb_error *error)
{
    lb_init_reply reply;
    int spool = -1;
    if (!fetch_spool(cluster, &reply, &spool, error) || !lb_spools_gather(cluster, &spool, error))
        return lb_fail(error, "there is no trace: %s", error->text);
    lb_recording recording = {.topology = cluster->topology,
                              .jobs = &report->jobs,
                              .since = request->since,
                              .length = reply.trace.now - request->since,
                              .spool = lb_spool_open(spool)};
    add_circuits(&recording, cluster);
    add_slices(&recording, cluster);
    lb_recording_load(&recording);
    lb_critical_path *paths = lb_calloc(report->jobs.count, sizeof *paths);
    if (!reply.trace.is_full)
        find_paths(&recording, &report->jobs, paths);
    if (request->wants_timeline && !reply.trace.is_full)
        report->timeline = lb_report_timeline(&recording, paths);
    bool saved = save(request, &recording, paths, error);
    for (size_t i = 0; i < report->jobs.count; i++)
        free(paths[i].steps);
    free(paths);
    lb_recording_clear(&recording);
    if (!reply.trace.is_full)
        return saved;
    return lb_fail_also(
        saved, error,
        &(lb_error){.text = "the trace ends early and has no critical path, since its recording "
                            "outgrew a quarter of the free disk, `ulimit -f` or 64 GiB; trace a "
                            "shorter run, or start the cluster with TMPDIR on a larger disk"});
}

void lb_trace_announce(const lb_job_list *jobs)
{
    size_t announced = 0;
    for (size_t i = 0; i < jobs->count; i++) {
        const lb_logged_job *job = &jobs->items[i];
        if (!job->critical_path_count || ++announced > MAX_ANNOUNCED_JOBS)
            continue;
        lb_text which = jobs->count > 1 ? lb_sprintf(" of job %zu", i + 1) : (lb_text){""};
        char *parts = lb_path_summary(job);
        lb_log("critical path%s, %.4g s: %s", which.text, job->seconds, parts);
        free(parts);
    }
    if (announced > MAX_ANNOUNCED_JOBS)
        lb_log("the critical paths of %zu more jobs are in the trace and the report",
               announced - MAX_ANNOUNCED_JOBS);
}
