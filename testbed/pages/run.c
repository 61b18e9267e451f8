/* The data of a run's page: the report, the links' average loads, and the topology's picture. A
 * report is the user's file, so its texts and numbers may be anything. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/printable.h"
#include "testbed/pages/consistency.h"
#include "testbed/pages/page.h"
#include "testbed/pages/topology/topology_picture.h"
#include "testbed/report/output_file.h"
#include "testbed/trace/path_parts.h"
#include "topologies/model/attachment.h"

#define MAX_CIRCUITS 128 /* in the picture */
#define MAX_LOAD 1.1     /* The links of release 0.1.0 could exceed their rate. */

typedef struct {
    const lb_run_report *report;
    const lb_reported_link *links; /* in the topology's order; NULL if they were not measured */
    double seconds;                /* that the links' bytes are set against */
    const char *period;            /* that time, for a caption */
    lb_topology *topology;
    bool is_live;
} view;

/* The file's text lacks a name that came from its path, and a budget that came from an option. */
static lb_topology *topology_of(const lb_run_report *report, lb_error *error)
{
    const char *text = report->provenance.topology_file;
    lb_topology *topology =
        lb_topology_parse("provenance.topology_file", text, strlen(text), error);
    if (!topology)
        return NULL;
    if (report->links.items && report->links.count < topology->link_count) {
        lb_bad_input(error, "'links' lacks some of the topology's links");
        lb_topology_free(topology);
        return NULL;
    }
    lb_printable(report->topology.name, topology->name, sizeof topology->name);
    if (report->topology.optical)
        topology->optical.circuits = report->topology.optical->circuits;
    return topology;
}

static int64_t bytes_of(const view *of, uint32_t directed_link)
{
    const lb_reported_link *link = of->links ? &of->links[directed_link / 2] : NULL;
    return link && directed_link % 2 < link->direction_count
               ? link->directions[directed_link % 2].bytes
               : 0;
}

static double busy_seconds(const view *of, uint32_t directed_link)
{
    double rate = (double)lb_directed_link_parameters(of->topology, directed_link)->rate;
    return rate > 0 ? 8 * (double)bytes_of(of, directed_link) / rate : 0;
}

/* The directed link that was busy for longer, or else that carried more. */
static uint32_t busier_direction(const view *of, size_t link)
{
    uint32_t up = 2 * (uint32_t)link;
    double difference = busy_seconds(of, up + 1) - busy_seconds(of, up);
    return up + (difference != 0 ? difference > 0 : bytes_of(of, up + 1) > bytes_of(of, up));
}

static double load_of(const view *of, size_t link)
{
    return of->seconds > 0 ? busy_seconds(of, busier_direction(of, link)) / of->seconds : 0;
}

/* Starting and ending a job sends next to nothing, so loads are taken over the jobs' time alone.
 * But a link that carried more than it could in that time has had other traffic, and then they are
 * taken over the whole run. */
static void choose_period(view *of)
{
    view jobs = *of;
    jobs.seconds = lb_job_list_seconds(&of->report->jobs);
    jobs.period = "over the time of the jobs";
    bool fits = jobs.seconds > 0 && jobs.seconds < of->seconds;
    for (size_t i = 0; i < of->topology->link_count; i++)
        fits &= load_of(&jobs, i) <= MAX_LOAD;
    of->period = "over the whole run";
    *of = fits ? jobs : *of;
}

/* The pairs of hosts that had a circuit, or on a live page those that have one now. */
static size_t list_circuits(const view *of, lb_host_pair pairs[MAX_CIRCUITS])
{
    size_t count = 0;
    for (size_t i = 0; i < of->report->circuit_span_count && count < MAX_CIRCUITS; i++) {
        const lb_circuit_span *span = &of->report->circuit_spans[i];
        uint32_t hosts[2] = {0, 0};
        if ((of->is_live && !isnan(span->to)) || span->hosts.count != 2 ||
            !lb_topology_circuit_end(of->topology, span->hosts.items[0], &hosts[0],
                                     &(lb_error){0}) ||
            !lb_topology_circuit_end(of->topology, span->hosts.items[1], &hosts[1], &(lb_error){0}))
            continue;
        pairs[count] = (lb_host_pair){MIN(hosts[0], hosts[1]), MAX(hosts[0], hosts[1])};
        size_t first = 0;
        while (pairs[first].a != pairs[count].a || pairs[first].b != pairs[count].b)
            first++;
        count += first == count;
    }
    return count;
}

static json_t *picture_of(const view *of)
{
    lb_host_pair pairs[MAX_CIRCUITS];
    double *loads = lb_calloc(of->topology->link_count, sizeof *loads);
    for (size_t i = 0; i < of->topology->link_count; i++)
        loads[i] = load_of(of, i);
    lb_picture_overlay overlay = {
        .loads = loads, .circuits = pairs, .circuit_count = list_circuits(of, pairs)};
    lb_draft draft;
    lb_picture_svg(lb_draft_begin(&draft), of->topology, of->links ? &overlay : NULL);
    fclose(draft.out);
    json_t *picture = json_string(draft.text);
    free(draft.text);
    free(loads);
    return picture;
}

static json_t *loads_of(const view *of)
{
    json_t *loads = of->links ? json_array() : json_null();
    for (size_t i = 0; of->links && i < of->topology->link_count; i++)
        json_array_append_new(loads, json_pack("{ss sf sI}", "name", of->topology->links[i].name,
                                               "load", fmin(load_of(of, i), 1e6), "bytes",
                                               (json_int_t)bytes_of(of, busier_direction(of, i))));
    return loads;
}

/* By link, the seconds that a packet of the MTU takes in the slower direction. */
static json_t *packet_times_of(const lb_topology *topology)
{
    json_t *times = json_object();
    for (size_t i = 0; i < topology->link_count; i++) {
        double byte_time = fmax(lb_link_byte_time(&topology->links[i].parameters),
                                lb_link_byte_time(&topology->links[i].back));
        json_object_set_new(times, topology->links[i].name,
                            json_real(topology->mtu * byte_time / LB_SECOND));
    }
    return times;
}

/* By job, the sentence with which a traced command ends, or null. */
static json_t *answers_of(const lb_job_list *jobs)
{
    json_t *answers = json_array();
    for (size_t i = 0; i < jobs->count; i++) {
        const lb_logged_job *job = &jobs->items[i];
        char *text = job->critical_path_count && job->seconds > 0 ? lb_path_summary(job) : NULL;
        json_array_append_new(answers, json_pack("s?", text));
        free(text);
    }
    return answers;
}

static json_t *data_of(const view *of)
{
    const lb_topology *topology = of->topology;
    json_t *report = lb_run_report_encode(of->report);
    json_object_del(report, "topology");
    json_object_del(report, "links");
    json_t *counters = json_array();
    for (size_t i = 0; i < lb_logged_dsm_type.field_count; i++)
        json_array_append_new(counters, json_string(lb_logged_dsm_type.fields[i].key));
    json_t *data = json_pack("{so so ss so so so}", "report", report, "picture", picture_of(of),
                             "period", of->period, "loads", loads_of(of), "answers",
                             answers_of(&of->report->jobs), "dsm_counters", counters);
    json_object_set_new(
        data, "title",
        json_sprintf(of->is_live ? "%s, live" : "A run on %s", of->report->topology.name));
    if (topology->optical.node != LB_NO_NODE)
        json_object_set_new(data, "circuits", json_integer(topology->optical.circuits));
    if (of->report->timeline)
        json_object_set_new(data, "packet_seconds", packet_times_of(topology));
    return data;
}

json_t *lb_page_data_of_run(const lb_run_report *report, const lb_live *live, lb_error *error)
{
    if (!lb_page_check_report(report, error))
        return NULL;
    view of = {.report = report,
               .links = live ? live->links.items : report->links.items,
               .seconds = live ? live->seconds : lb_run_report_length(report),
               .period = "since the page was last renewed",
               .topology = topology_of(report, error),
               .is_live = live != NULL};
    if (!of.topology)
        return NULL;
    if (!live)
        choose_period(&of);
    json_t *data = data_of(&of);
    lb_topology_free(of.topology);
    return data;
}
