#include "testbed/report/model.h"

#include <math.h>

// clang-format off
static const lb_record_type optical_type =
    LB_RECORD_TYPE(lb_reported_optical, LB_FIELD(lb_reported_optical, circuits));

static const lb_record_type topology_type = LB_RECORD_TYPE(lb_reported_topology,
    LB_FIELD(lb_reported_topology, name),
    LB_POINTER_FIELD(lb_reported_topology, optical, .type = &optical_type, .nullable = true));

static const lb_record_type link_change_type = LB_RECORD_TYPE(lb_reported_link_change,
    LB_FIELD(lb_reported_link_change, name),
    LB_FIELD(lb_reported_link_change, up),
    LB_FIELD(lb_reported_link_change, description),
    LB_FIELD(lb_reported_link_change, seconds));

static const lb_record_type event_type = LB_RECORD_TYPE(lb_reported_event,
    LB_FIELD(lb_reported_event, what),
    LB_FIELD(lb_reported_event, at),
    LB_FIELD(lb_reported_event, seconds, .nullable = true),
    LB_FIELD(lb_reported_event, times, .optional = true),
    LB_FIELD(lb_reported_event, error, .nullable = true, .is_bytes = true));

const lb_record_type lb_circuit_span_type = LB_RECORD_TYPE(lb_circuit_span,
    LB_LIST_FIELD(lb_circuit_span, hosts.items, hosts.count, .key = "hosts"),
    LB_FIELD(lb_circuit_span, from),
    LB_FIELD(lb_circuit_span, to, .nullable = true));

static const lb_record_type provenance_type = LB_RECORD_TYPE(lb_provenance,
    LB_FIELD(lb_provenance, version),
    LB_FIELD(lb_provenance, topology_file),
    LB_LIST_FIELD(lb_provenance, command.items, command.count, .key = "command", .nullable = true),
    LB_LIST_FIELD(lb_provenance, environment.items, environment.count, .key = "environment",
                  .nullable = true));

static const lb_record_type submission_type = LB_RECORD_TYPE(lb_reported_submission,
    LB_FIELD(lb_reported_submission, id),
    LB_FIELD(lb_reported_submission, command),
    LB_FIELD(lb_reported_submission, ranks),
    LB_LIST_FIELD(lb_reported_submission, partition.items, partition.count, .key = "partition",
                  .nullable = true));

static const lb_record_type time_slice_type = LB_RECORD_TYPE(lb_reported_time_slice,
    LB_FIELD(lb_reported_time_slice, job),
    LB_FIELD(lb_reported_time_slice, from),
    LB_FIELD(lb_reported_time_slice, to, .nullable = true));

const lb_record_type lb_reported_schedule_type = LB_RECORD_TYPE(lb_reported_schedule,
    LB_LIST_FIELD(lb_reported_schedule, jobs, job_count, .type = &submission_type),
    LB_LIST_FIELD(lb_reported_schedule, slices, slice_count, .key = "turns",
                  .type = &time_slice_type));

/* Release 0.1.0 wrote all of these keys. One that is added must be optional, so that its reports
 * still open. Where two rows have one key, both are decoded and the later one is written. */
static const lb_record_type report_type = LB_RECORD_TYPE(lb_run_report,
    LB_FIELD(lb_run_report, format),
    LB_FIELD(lb_run_report, exit_status, .nullable = true),
    LB_FIELD(lb_run_report, wall_seconds),
    LB_FIELD(lb_run_report, seconds, .nullable = true),
    LB_FIELD(lb_run_report, dilation),
    LB_FIELD(lb_run_report, fidelity, .type = &lb_fidelity_type),
    LB_FIELD(lb_run_report, plan),
    LB_FIELD(lb_run_report, datapath),
    LB_FIELD(lb_run_report, topology, .type = &topology_type),
    LB_FIELD(lb_run_report, topology_json, .key = "topology"),
    LB_LIST_FIELD(lb_run_report, links.items, links.count, .key = "links",
                  .type = &lb_reported_link_type, .nullable = true),
    LB_LIST_FIELD(lb_run_report, link_changes, link_change_count, .type = &link_change_type,
                  .nullable = true),
    LB_FIELD(lb_run_report, link_changes_json, .key = "link_changes", .nullable = true),
    LB_LIST_FIELD(lb_run_report, events, event_count, .type = &event_type),
    LB_LIST_FIELD(lb_run_report, circuit_spans, circuit_span_count, .type = &lb_circuit_span_type),
    LB_FIELD(lb_run_report, optical_schedule, .optional = true),
    LB_FIELD(lb_run_report, provenance, .type = &provenance_type),
    LB_FIELD(lb_run_report, machines, .optional = true),
    LB_POINTER_FIELD(lb_run_report, schedule, .type = &lb_reported_schedule_type, .nullable = true),
    LB_FIELD(lb_run_report, schedule_json, .key = "schedule", .nullable = true),
    LB_LIST_FIELD(lb_run_report, jobs.items, jobs.count, .key = "jobs",
                  .type = &lb_logged_job_type, .nullable = true),
    LB_POINTER_FIELD(lb_run_report, timeline, .type = &lb_timeline_type, .optional = true));
// clang-format on

json_t *lb_run_report_encode(const lb_run_report *report)
{
    return lb_record_encode(&report_type, report);
}

static bool is_map_of_counts(json_t *map)
{
    const char *key = NULL;
    const json_t *count = NULL;
    json_object_foreach (map, key, count)
        if (!json_is_integer(count))
            return false;
    return json_is_object(map);
}

/* A field table cannot describe an object whose keys are data. */
static bool check_traffic(const lb_job_list *jobs, lb_error *error)
{
    for (size_t i = 0; i < jobs->count; i++)
        for (size_t k = 0; k < jobs->items[i].rank_count; k++) {
            json_t *sent_to = jobs->items[i].ranks[k].sent_to;
            if (sent_to && !is_map_of_counts(sent_to))
                return lb_bad_input(
                    error, "'jobs[%zu].ranks[%zu].sent_to' is not an object of whole numbers", i,
                    k);
        }
    return true;
}

bool lb_run_report_decode(const json_t *json, lb_run_report *report, lb_error *error)
{
    *report = (lb_run_report){0};
    if (json_integer_value(json_object_get(json, "format")) != LB_REPORT_FORMAT)
        return lb_bad_input(error, "'format' is not %d", LB_REPORT_FORMAT);
    if (lb_record_decode(&report_type, json, report, error) && check_traffic(&report->jobs, error))
        return true;
    lb_run_report_clear(report);
    return false;
}

void lb_run_report_clear(lb_run_report *report)
{
    lb_record_clear(&report_type, report);
}

double lb_run_report_length(const lb_run_report *report)
{
    return isnan(report->seconds) ? 0 : report->seconds;
}
