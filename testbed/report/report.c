#include "testbed/report/report.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/process.h"
#include "testbed/cluster/down_links.h"
#include "testbed/cluster/planner_process.h"
#include "testbed/report/logs.h"
#include "testbed/report/network_history.h"
#include "testbed/report/outcome.h"
#include "testbed/report/profile.h"
#include "testbed/report/provenance.h"
#include "testbed/report/settling.h"
#include "testbed/trace/trace.h"
#include "topologies/model/schedule_notice.h"

#define COUNTERS_TIMEOUT (20 * LB_SECOND)

typedef struct {
    const lb_cluster *cluster;
    const lb_report_request *request;
    lb_run_report report;
    bool has_succeeded; /* The command has ended, with the status 0. */
    bool has_gap;
    lb_error gap; /* why the last of the missing parts is missing */
} builder;

static void note_gap(builder *self, const char *part, const lb_error *cause)
{
    self->has_gap = true;
    lb_fail(&self->gap, "the report has no %s: %s", part, cause->text);
    lb_fidelity_lower(&self->report.fidelity, LB_VERDICT_UNCHECKED, "%s", self->gap.text);
}

bool lb_report_check_paths(const lb_report_request *request, lb_error *error)
{
    const char *paths[] = {request->path, request->profile, request->trace};
    for (size_t i = 0; i < LB_COUNT(paths); i++)
        for (size_t k = 0; k < i; k++)
            if (paths[i] && paths[k] && lb_output_would_replace(paths[i], paths[k]))
                return lb_bad_input(
                    error, "two outputs would both be written to '%s'; give each a file of its own",
                    LB_SHOWN_PATH(paths[i]));
    return lb_output_check_path(LB_OUTPUT_REPORT, request->path, request->writer, error) &&
           lb_output_check_path(LB_OUTPUT_PROFILE, request->profile, request->writer, error) &&
           lb_trace_check_path(request->trace, request->writer, error);
}

json_t *lb_report_links(const lb_cluster *cluster, lb_error *error)
{
    json_t *emulated =
        lb_cluster_control(cluster, json_pack("{ss}", "op", "counters"), COUNTERS_TIMEOUT, error);
    if (!emulated)
        return NULL;
    lb_init_reply management;
    json_t *links = NULL;
    if (lb_init_call(cluster->socket, &(lb_init_request){.operation = LB_INIT_MANAGEMENT},
                     &management, NULL, error)) {
        links = json_incref(json_object_get(emulated, "links"));
        json_array_extend(links, management.links.links);
        lb_init_reply_clear(LB_INIT_MANAGEMENT, &management);
    }
    json_decref(emulated);
    return links;
}

/* Traffic that goes on is not the command's, so the counters are then those from its end. */
static json_t *final_links(const builder *self, lb_error *error)
{
    json_t *at_end = lb_report_links(self->cluster, error);
    if (!at_end || !self->has_succeeded || !lb_await_silent_links(self->cluster))
        return at_end;
    json_decref(at_end);
    return lb_report_links(self->cluster, error);
}

static bool measure_links(builder *self, lb_error *error)
{
    lb_reported_links *links = &self->report.links;
    lb_reported_links earlier = {0};
    json_t *now = final_links(self, error);
    bool ok = now && lb_reported_links_decode(now, links, error);
    if (ok && self->request->links)
        ok = lb_reported_links_decode(self->request->links, &earlier, error) &&
             lb_reported_links_subtract(links, &earlier, error);
    if (!ok)
        lb_reported_links_clear(links);
    lb_reported_links_clear(&earlier);
    json_decref(now);
    return ok;
}

/* Fills in what a verdict needs even where no report is written. */
static void judge(builder *self, bool ended)
{
    const lb_cluster *cluster = self->cluster;
    const lb_report_request *request = self->request;
    lb_run_report *report = &self->report;
    lb_error jobs_error;
    lb_error error;
    lb_evidence after;
    bool has_jobs = lb_logs_read_jobs(cluster, request->label, &report->jobs, &jobs_error);
    bool has_evidence = lb_cluster_evidence(cluster, &after, &error);
    char *launch_log = lb_logs_read_launches(cluster, request->label, &error);
    lb_run_facts facts = {
        .ended = ended,
        .exit_status = request->exit_status,
        .launch_log = launch_log ? launch_log : "",
        .label = request->label,
        .jobs = report->jobs,
        .head_segments = has_evidence ? after.head_segments - request->before.head_segments : 0,
        .planned_hosts = {(char **)cluster->info.planned_for, cluster->info.planned_for_count}};
    lb_error failure;
    if (lb_planner_has_failed(cluster->name, &failure))
        lb_fidelity_lower(&report->fidelity, LB_VERDICT_FAILED, "%s", failure.text);
    lb_run_facts_judge(&facts, &report->fidelity);
    if (!has_evidence || !launch_log) {
        lb_fidelity_lower(&report->fidelity, LB_VERDICT_UNCHECKED, "%s", error.text);
    } else if (has_jobs) {
        after.management_packets -= lb_launches_control_packets(launch_log, request->label);
        lb_evidence_judge(&request->before, &after, &report->fidelity);
    }
    if (!has_jobs)
        note_gap(self, "jobs", &jobs_error);
    report->seconds = has_evidence ? (double)(after.now - request->before.now) / LB_SECOND : NAN;
    lb_network_history_add_events(cluster, report);
    lb_info("judged %zu jobs in %g emulated seconds", report->jobs.count, report->seconds);
    free(launch_log);
}

static json_t *running_schedule(const lb_cluster *cluster)
{
    lb_schedule_notice notice;
    bool found = false;
    if (!lb_schedule_notice_read(lb_state_path(cluster->name, LB_STATE_CIRCUITS).text,
                                 cluster->topology, &notice, &found, &(lb_error){0}))
        return NULL;
    json_t *json =
        notice.running.slices ? lb_schedule_summary_json(cluster->topology, &notice.running) : NULL;
    lb_schedule_clear(&notice.running);
    lb_schedule_clear(&notice.wanted);
    return json;
}

/* Fills in the rest, and returns the report's JSON. */
static json_t *complete(builder *self)
{
    const lb_cluster *cluster = self->cluster;
    const lb_evidence *before = &self->request->before;
    lb_run_report *report = &self->report;
    lb_error error;
    if (!measure_links(self, &error))
        note_gap(self, "links", &error);
    if (!lb_network_history_add_link_changes(cluster, before->now, report, &error))
        note_gap(self, "link_changes", &error);
    report->format = LB_REPORT_FORMAT;
    report->exit_status = MAX(self->request->exit_status, -1);
    report->wall_seconds = (double)(lb_now() - before->real_now) / LB_SECOND;
    report->dilation = lb_cluster_dilation(cluster);
    report->plan = lb_strdup(cluster->info.plan);
    report->datapath = lb_strdup(cluster->info.datapath);
    report->topology_json = lb_topology_json(cluster->topology);
    lb_network_history_add_circuits(cluster, before->now, report);
    report->optical_schedule = running_schedule(cluster);
    report->provenance = lb_provenance_collect(cluster->topology, self->request->of_command,
                                               self->request->command_line);
    report->machines = lb_machines_json(&cluster->machines);
    if (!lb_logs_read_schedule(cluster, before->now, &report->schedule_json, &error))
        note_gap(self, "schedule", &error);
    return lb_run_report_encode(report);
}

bool lb_report_now(const lb_cluster *cluster, const lb_report_request *request,
                   lb_run_report *report, lb_error *error)
{
    builder self = {.cluster = cluster, .request = request};
    judge(&self, false);
    json_t *json = complete(&self);
    bool ok = lb_run_report_decode(json, report, error);
    json_decref(json);
    lb_run_report_clear(&self.report);
    return ok;
}

static bool write_report(builder *self, lb_error *error)
{
    json_t *json = complete(self);
    bool saved = lb_output_save_json(json, LB_OUTPUT_REPORT, self->request->path,
                                     self->request->writer, error);
    json_decref(json);
    return saved && (!self->has_gap || lb_fail(error, "%s", self->gap.text));
}

static bool write_profile(const builder *self, lb_error *error)
{
    const lb_report_request *request = self->request;
    lb_path collection = lb_state_path(self->cluster->name, LB_STATE_PROFILE);
    return lb_profile_save(request->collection ? request->collection : collection.text,
                           request->profile, request->writer, request->exit_status > 0, error);
}

static bool write_trace(builder *self, lb_error *error)
{
    const lb_report_request *request = self->request;
    return lb_trace_conclude(self->cluster,
                             &(lb_trace_request){request->trace, request->writer,
                                                 request->before.now, request->path != NULL},
                             &self->report, error);
}

/* A run that has missed an event is not the one that the topology's file describes. */
static void announce_missed_events(const lb_run_report *report)
{
    for (size_t i = 0; i < report->event_count; i++) {
        const lb_reported_event *event = &report->events[i];
        if (event->error)
            lb_log("the event %s failed: %s", event->what, LB_SHOWN_PATH(event->error));
        else if (isnan(event->seconds))
            lb_log(
                "the event %s has not happened; events count from the start of the first MPI job",
                event->what);
    }
}

static void announce_verdict(const lb_fidelity *fidelity)
{
    lb_log("verdict: %s", lb_verdict_names[fidelity->verdict]);
    for (size_t i = 0; i < fidelity->reasons.count; i++) {
        lb_error line;
        lb_fail(&line, "  %s", fidelity->reasons.items[i]);
        lb_error_print(&line);
    }
}

bool lb_report_conclude(const lb_cluster *cluster, const lb_report_request *request, int *status,
                        lb_error *error)
{
    lb_report_request ended = *request;
    if (request->of_command && lb_planner_has_failed(cluster->name, &(lb_error){0}))
        ended.exit_status = *status = LB_EXIT_OWN_FAILURE;
    builder self = {.cluster = cluster, .request = &ended, .has_succeeded = ended.exit_status == 0};
    judge(&self, true);
    bool ok = !request->trace || write_trace(&self, error);
    lb_error later;
    if (request->path && !write_report(&self, &later))
        ok = lb_fail_also(ok, error, &later);
    if (request->profile && !write_profile(&self, &later))
        ok = lb_fail_also(ok, error, &later);
    announce_missed_events(&self.report);
    if (request->exit_status > 0)
        lb_down_links_announce(cluster);
    announce_verdict(&self.report.fidelity);
    lb_trace_announce(&self.report.jobs);
    if ((request->strict || cluster->info.strict) && *status == 0 &&
        self.report.fidelity.verdict != LB_VERDICT_OK)
        *status = LB_EXIT_DEGRADED;
    lb_run_report_clear(&self.report);
    return ok;
}

bool lb_report_write_final(lb_cluster *cluster, lb_error *error)
{
    if (!lb_cluster_describe(cluster, error))
        return false;
    lb_report_request request = {.path = cluster->info.report,
                                 .profile = cluster->info.profile,
                                 .trace = cluster->info.trace,
                                 .writer = lb_cluster_owner(cluster),
                                 .exit_status = -1};
    int ignored = 0; /* Each job has had its own verdict. */
    return (!request.path && !request.profile && !request.trace) ||
           !lb_cluster_ready_since(cluster) ||
           (lb_cluster_start(cluster, &request.before, error) &&
            lb_report_conclude(cluster, &request, &ignored, error));
}
