#include "testbed/report/report.h"

#include <stdlib.h>
#include <string.h>

#include "common/abi/job_log.h"
#include "common/ipc/fd_message.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/process.h"
#include "common/suggest.h"
#include "scheduler/history.h"
#include "testbed/cluster/down_links.h"
#include "testbed/report/links.h"
#include "testbed/report/outcome.h"
#include "testbed/report/profile.h"
#include "testbed/report/provenance.h"
#include "testbed/report/verdict.h"

#define COUNTERS_TIME (20 * LB_SECOND)

/* What has been learnt of a run at its end. */
typedef struct {
    json_t *jobs; /* null if they could not be read */
    lb_evidence after;
    bool has_evidence;
} run_facts;

json_t *lb_report_links(const lb_cluster *cluster, lb_error *error)
{
    json_t *emulated =
        lb_cluster_control(cluster, json_pack("{ss}", "op", "counters"), COUNTERS_TIME, error);
    if (!emulated)
        return NULL;
    json_t *management =
        lb_fd_message_call(cluster->socket, json_pack("{ss}", "op", "management"), NULL, error);
    json_t *links = management ? json_incref(json_object_get(emulated, "links")) : NULL;
    json_array_extend(links, json_object_get(management, "links"));
    json_decref(emulated);
    json_decref(management);
    return links;
}

/* Notes in `reasons` why a part is missing. */
static json_t *or_null(json_t *part, const char *name, json_t *reasons, lb_error *error)
{
    if (part)
        return part;
    lb_fail(error, "the report has no %s: %s", name, error->text);
    json_array_append_new(reasons, lb_bytes_to_json(error->text));
    return json_null();
}

static json_t *measure_links(const lb_cluster *cluster, const json_t *earlier, lb_error *error)
{
    json_t *links = lb_report_links(cluster, error);
    if (links && earlier && !lb_links_subtract(links, earlier, error)) {
        json_decref(links);
        return NULL;
    }
    return links;
}

/* Also those before the report began, for they say how the links stood. */
static json_t *link_changes(const lb_cluster *cluster, lb_time since, lb_error *error)
{
    json_t *reply =
        lb_fd_message_call(cluster->socket, json_pack("{ss}", "op", "link"), NULL, error);
    json_t *changes = json_incref(json_object_get(reply, "changes"));
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (changes, index, change) {
        json_object_set_new(change, "seconds",
                            json_real((double)(lb_json_integer(change, "at") - since) / LB_SECOND));
        json_object_del(change, "at");
    }
    json_decref(reply);
    return changes;
}

static json_t *events_of(const lb_cluster *cluster)
{
    json_t *outcomes = json_load_file(lb_state_path(cluster->name, LB_STATE_EVENTS).text, 0, NULL);
    json_t *events = json_array();
    size_t index = 0;
    const json_t *event = NULL;
    json_array_foreach (cluster->topology->events, index, event) {
        const json_t *outcome = json_array_get(outcomes, index);
        json_array_append_new(events,
                              json_pack("{sO sO sO? sO?}", "what", json_object_get(event, "what"),
                                        "at", json_object_get(event, "at"), "seconds",
                                        json_object_get(outcome, "seconds"), "error",
                                        json_object_get(outcome, "error")));
    }
    json_decref(outcomes);
    return events;
}

/* Those that have not happened, as a run is then not the one that the file describes. */
static void announce_events(const lb_cluster *cluster)
{
    json_t *events = events_of(cluster);
    size_t index = 0;
    const json_t *event = NULL;
    json_array_foreach (events, index, event) {
        if (*lb_json_text(event, "error"))
            lb_log("the event %s failed: %s", lb_json_text(event, "what"),
                   LB_SHOWN_PATH(lb_json_text(event, "error")));
        else if (!json_is_number(json_object_get(event, "seconds")))
            lb_log(
                "the event %s has not happened; events count from the start of the first MPI job",
                lb_json_text(event, "what"));
    }
    json_decref(events);
}

static json_t *judge(const lb_cluster *cluster, const lb_report *report, const run_facts *run,
                     bool ended, lb_error *error)
{
    char *log = lb_file_text(lb_state_path(cluster->name, LB_STATE_LAUNCH_LOG).text, error);
    lb_evidence after = run->after;
    after.management_packets -= lb_outcome_control_packets(log ? log : "", report->label);
    json_t *fidelity = log && json_is_array(run->jobs) && run->has_evidence
                           ? lb_verdict(&report->before, &after)
                           : json_pack("{ss s[o]}", "verdict", "unchecked", "reasons",
                                       lb_bytes_to_json(error->text));
    lb_outcome_facts outcome = {.ended = ended,
                                .exit_status = report->exit_status,
                                .launch_log = log ? log : "",
                                .label = report->label,
                                .jobs = run->jobs,
                                .head_segments =
                                    run->after.head_segments - report->before.head_segments,
                                .placement = json_object_get(cluster->description, "planned_for")};
    lb_outcome_judge(&outcome, fidelity);
    free(log);
    return fidelity;
}

static void announce(const json_t *fidelity)
{
    const json_t *reasons = json_object_get(fidelity, "reasons");
    lb_error line;
    lb_log("verdict: %s", lb_json_text(fidelity, "verdict"));
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        char *reason = lb_bytes_from_json(json_array_get(reasons, i));
        lb_fail(&line, "  %s", reason);
        lb_error_print(&line);
        free(reason);
    }
}

/* Appends to `gaps` what could not be measured. */
static json_t *compose(const lb_cluster *cluster, const lb_report *report, const run_facts *run,
                       json_t *fidelity, json_t *gaps, lb_error *error)
{
    json_t *links = or_null(measure_links(cluster, report->links, error), "links", gaps, error);
    json_t *changes =
        or_null(link_changes(cluster, report->before.now, error), "link_changes", gaps, error);
    json_array_extend(json_object_get(fidelity, "reasons"), gaps);
    if (json_array_size(gaps) > 0 &&
        strcmp(lb_json_text(fidelity, "verdict"), LB_VERDICT_FAILED) != 0)
        json_object_set_new(fidelity, "verdict", json_string("unchecked"));
    return json_pack(
        "{si so sf so sf sO ss ss so so so so so so so? sO}", "format", 1, "exit_status",
        report->exit_status < 0 ? json_null() : json_integer(report->exit_status), "wall_seconds",
        (double)(lb_now() - report->before.real_now) / LB_SECOND, "seconds",
        run->has_evidence ? json_real((double)(run->after.now - report->before.now) / LB_SECOND)
                          : json_null(),
        "dilation", lb_cluster_dilation(cluster), "fidelity", fidelity, "plan",
        lb_json_text(cluster->description, "plan"), "datapath",
        lb_json_text(cluster->description, "datapath"), "topology",
        lb_topology_json(cluster->topology), "links", links, "link_changes", changes, "events",
        events_of(cluster), "circuit_spans", lb_circuit_spans(cluster, report->before.now),
        "provenance", lb_provenance(cluster, report->of_command), "schedule",
        lb_history_read(lb_state_path(cluster->name, LB_STATE_GANG).text, report->before.now),
        "jobs", run->jobs);
}

static bool write_file(const lb_report *report, json_t *content, lb_error *error)
{
    lb_draft draft;
    json_dumpf(content, lb_draft_begin(&draft), JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    putc('\n', draft.out);
    json_decref(content);
    return lb_draft_save(&draft, LB_OUTPUT_REPORT, report->path, report->writer, error);
}

/* The caller releases its jobs. */
static run_facts gather(const lb_cluster *cluster, const lb_report *report, json_t *gaps,
                        lb_error *error)
{
    lb_path ledger = lb_state_path(cluster->name, LB_STATE_JOB_LOG);
    run_facts run = {.after = report->before};
    run.jobs = or_null(lb_job_log_jobs(ledger.text, report->label, error), "jobs", gaps, error);
    run.has_evidence = lb_cluster_evidence(cluster, &run.after, error);
    return run;
}

json_t *lb_report_now(const lb_cluster *cluster, const lb_report *report)
{
    lb_error error;
    json_t *gaps = json_array();
    run_facts run = gather(cluster, report, gaps, &error);
    json_t *fidelity = judge(cluster, report, &run, false, &error);
    json_t *content = compose(cluster, report, &run, fidelity, gaps, &error);
    json_decref(fidelity);
    json_decref(run.jobs);
    json_decref(gaps);
    return content;
}

bool lb_report_conclude(const lb_cluster *cluster, const lb_report *report, int *status,
                        lb_error *error)
{
    json_t *gaps = json_array();
    run_facts run = gather(cluster, report, gaps, error);
    json_t *fidelity = judge(cluster, report, &run, true, error);
    bool whole =
        !report->path ||
        (write_file(report, compose(cluster, report, &run, fidelity, gaps, error), error) &&
         json_array_size(gaps) == 0);
    lb_path collection = lb_state_path(cluster->name, LB_STATE_PROFILE);
    lb_error later;
    if (report->profile &&
        !lb_profile_save(report->collection ? report->collection : collection.text, report->profile,
                         report->writer, report->exit_status > 0, &later))
        whole = lb_fail_also(whole, error, &later);
    announce_events(cluster);
    if (report->exit_status > 0)
        lb_down_links_announce(cluster);
    announce(fidelity);
    bool strict = report->strict || json_is_true(json_object_get(cluster->description, "strict"));
    if (strict && *status == 0 && strcmp(lb_json_text(fidelity, "verdict"), "ok") != 0)
        *status = LB_EXIT_DEGRADED;
    json_decref(fidelity);
    json_decref(run.jobs);
    json_decref(gaps);
    return whole;
}

bool lb_report_write_final(lb_cluster *cluster, lb_error *error)
{
    if (!lb_cluster_describe(cluster, error))
        return false;
    char *path = lb_bytes_from_json(json_object_get(cluster->description, "report"));
    char *profile = lb_bytes_from_json(json_object_get(cluster->description, "profile"));
    lb_report report = {.path = *path ? path : NULL,
                        .profile = *profile ? profile : NULL,
                        .writer = lb_cluster_owner(cluster),
                        .exit_status = -1};
    int ignored = 0; /* Each job has had its own verdict. */
    bool written = (!*path && !*profile) || !lb_cluster_ready_since(cluster) ||
                   (lb_cluster_start(cluster, &report.before, error) &&
                    lb_report_conclude(cluster, &report, &ignored, error));
    free(path);
    free(profile);
    return written;
}
