/* The page about a run. A report is the user's file, so its texts and numbers may be anything. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/pages/charts.h"
#include "testbed/pages/page.h"
#include "testbed/pages/topology/topology_picture.h"

#define MAX_LISTED_LINKS 12
#define MAX_CHARTED_JOBS 3
#define MAX_SIDE 256 /* cells of a matrix */
#define MAX_CIRCUITS 128
#define MAX_LOAD 1.1 /* The links of release 0.1.0 could exceed their rate. */

typedef struct {
    FILE *out;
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
    snprintf(topology->name, sizeof topology->name, "%s", report->topology.name);
    if (report->topology.optical)
        topology->optical.circuits = report->topology.optical->circuits;
    return topology;
}

static int64_t busier_bytes(const view *of, size_t link)
{
    int64_t max = 0;
    for (size_t i = 0; of->links && i < of->links[link].direction_count; i++)
        max = MAX(max, of->links[link].directions[i].bytes);
    return max;
}

static double load_of(const view *of, size_t link)
{
    double rate = (double)of->topology->links[link].parameters.rate;
    return rate > 0 && of->seconds > 0 ? 8 * (double)busier_bytes(of, link) / rate / of->seconds
                                       : 0;
}

/* Gives each pair of hosts a row, up to MAX_CIRCUITS of them, and returns the count of spans. */
static size_t list_circuits(const view *of, lb_host_pair *pairs, size_t *pair_count, lb_bar *spans)
{
    size_t count = 0;
    for (size_t i = 0; i < of->report->circuit_span_count; i++) {
        const lb_circuit_span *span = &of->report->circuit_spans[i];
        uint32_t hosts[2] = {0, 0};
        bool known =
            span->hosts.count == 2 &&
            lb_topology_host(of->topology, span->hosts.items[0], &hosts[0], &(lb_error){0}) &&
            lb_topology_host(of->topology, span->hosts.items[1], &hosts[1], &(lb_error){0});
        lb_host_pair pair = {MIN(hosts[0], hosts[1]), MAX(hosts[0], hosts[1])};
        size_t row = 0;
        while (row < *pair_count && (pairs[row].a != pair.a || pairs[row].b != pair.b))
            row++;
        if (!known || row == MAX_CIRCUITS)
            continue;
        pairs[row] = pair;
        *pair_count = MAX(*pair_count, row + 1);
        spans[count] =
            (lb_bar){.row = row,
                     .low = span->from,
                     .high = isnan(span->to) ? lb_run_report_length(of->report) : span->to};
        snprintf(spans[count++].label, sizeof spans->label, "h%u – h%u", pair.a, pair.b);
    }
    return count;
}

/* Leaves the pairs that have a circuit now, and returns how many those are. */
static size_t keep_present(const view *of, lb_host_pair *pairs, size_t pair_count,
                           const lb_bar *spans, size_t count)
{
    size_t kept = 0;
    for (size_t row = 0; row < pair_count; row++) {
        bool present = false;
        for (size_t i = 0; i < count; i++)
            present |= spans[i].row == row && spans[i].high >= lb_run_report_length(of->report);
        pairs[kept] = pairs[row];
        kept += present;
    }
    return kept;
}

static int by_value(const void *a, const void *b)
{
    const lb_bar *bars[] = {a, b};
    return (bars[0]->value < bars[1]->value) - (bars[0]->value > bars[1]->value);
}

static void put_busiest(const view *of, const double *loads)
{
    size_t count = of->topology->link_count;
    lb_bar *bars = lb_calloc(count, sizeof *bars);
    for (size_t i = 0; i < count; i++) {
        bars[i].value = 100 * loads[i];
        snprintf(bars[i].label, sizeof bars->label, "%s", of->topology->links[i].name);
        snprintf(bars[i].note, sizeof bars->note, "%.0f%%, %s", bars[i].value,
                 lb_format_bytes((uint64_t)MIN((double)busier_bytes(of, i), 1e18)).text);
    }
    qsort(bars, count, sizeof *bars, by_value);
    lb_page_put(of->out, "h2", "The busiest links");
    lb_page_figure_begin(of->out, "links", "Each in its busier direction, %s.", of->period);
    lb_chart_bars(of->out, "% of the rate in the file", bars, MIN(count, MAX_LISTED_LINKS), 100);
    lb_page_figure_end(of->out);
    free(bars);
}

static void put_circuits(const view *of, const lb_bar *spans, size_t count)
{
    lb_page_put(of->out, "h2", "Circuits over time");
    if (count < of->report->circuit_span_count)
        lb_page_figure_begin(of->out, "circuits", "Only the first %d pairs of hosts.",
                             MAX_CIRCUITS);
    else
        lb_page_figure_begin(of->out, "circuits", "When each was set up.");
    lb_chart_spans(of->out, spans, count, lb_run_report_length(of->report));
    lb_page_figure_end(of->out);
}

static void put_network(const view *of)
{
    lb_host_pair pairs[MAX_CIRCUITS];
    lb_bar *spans = lb_calloc(of->report->circuit_span_count, sizeof *spans);
    double *loads = lb_calloc(of->topology->link_count, sizeof *loads);
    lb_picture_overlay overlay = {loads, pairs, 0};
    size_t count = list_circuits(of, pairs, &overlay.circuit_count, spans);
    if (of->is_live)
        overlay.circuit_count = keep_present(of, pairs, overlay.circuit_count, spans, count);
    for (size_t i = 0; i < of->topology->link_count; i++)
        loads[i] = load_of(of, i);
    lb_page_put(of->out, "h2", "Topology");
    if (of->links)
        lb_page_figure_begin(of->out, "topology", "A link is darker and wider with its load, %s.",
                             of->period);
    else
        lb_page_figure_begin(of->out, "topology", "The links' bytes were not measured.");
    lb_picture_svg(of->out, of->topology, of->links ? &overlay : NULL);
    lb_page_figure_end(of->out);
    if (of->links)
        put_busiest(of, loads);
    if (count > 0)
        put_circuits(of, spans, count);
    free(loads);
    free(spans);
}

static void put_matrix(FILE *out, const lb_logged_job *job, const char *of_job)
{
    size_t step = howmany(job->rank_count, MAX_SIDE);
    size_t side = howmany(job->rank_count, step);
    double *bytes = lb_calloc(side * side, sizeof *bytes);
    for (size_t from = 0; from < job->rank_count; from++) {
        const char *key = NULL;
        const json_t *sent = NULL;
        json_object_foreach (job->ranks[from].sent_to, key, sent) {
            size_t to = strtoul(key, NULL, 10);
            if (to < job->rank_count)
                bytes[from / step * side + to / step] += json_number_value(sent);
        }
    }
    lb_page_put(out, "h2", "Traffic%s", of_job);
    lb_page_figure_begin(out, "traffic", "Payload between hosts, before compression.");
    lb_chart_matrix(out, bytes, side, step);
    lb_page_figure_end(out);
    free(bytes);
}

static void put_compression(FILE *out, const lb_logged_job *job, const char *of_job)
{
    double *ratios = lb_calloc(job->rank_count, sizeof *ratios);
    for (size_t i = 0; i < job->rank_count; i++) {
        const lb_logged_rank *rank = &job->ranks[i];
        if (rank->wire_bytes > 0 && rank->payload_bytes > 0)
            ratios[i] = (double)rank->payload_bytes / (double)rank->wire_bytes;
    }
    lb_page_put(out, "h2", "Compression%s", of_job);
    lb_page_figure_begin(out, "compression", "Below 1, headers outweigh the gain.");
    lb_chart_columns(out, "payload over bytes on the wire", ratios, job->rank_count);
    lb_page_figure_end(out);
    free(ratios);
}

static void put_shared_memory(FILE *out, const lb_logged_job *job, const char *of_job)
{
    lb_page_put(out, "h2", "Shared memory%s, all ranks together", of_job);
    fputs("<ul>", out);
    for (size_t i = 0; i < lb_logged_dsm_type.field_count; i++) {
        double sum = 0;
        for (size_t rank = 0; rank < job->rank_count; rank++)
            sum += job->ranks[rank].dsm ? (double)job->ranks[rank].dsm->counts[i] : 0;
        lb_page_put(out, "li", "%s: %.0f", lb_logged_dsm_type.fields[i].key, sum);
    }
    fputs("</ul>\n", out);
}

static void put_jobs(FILE *out, const lb_job_list *jobs)
{
    for (size_t i = jobs->count - MIN(jobs->count, MAX_CHARTED_JOBS); i < jobs->count; i++) {
        const lb_logged_job *job = &jobs->items[i];
        const lb_logged_rank *first = job->rank_count ? &job->ranks[0] : NULL;
        char of_job[32] = "";
        if (jobs->count > 1)
            snprintf(of_job, sizeof of_job, " of job %zu", i + 1);
        if (first && first->dsm)
            put_shared_memory(out, job, of_job);
        if (first && first->sent_to)
            put_matrix(out, job, of_job);
        if (first && first->wire_bytes >= 0)
            put_compression(out, job, of_job);
        if (!first || !first->sent_to)
            lb_page_put(out, "p",
                        "Job %zu has no traffic matrix. Our BTL records one when the job finishes.",
                        i + 1);
    }
}

static void put_summary(FILE *out, const lb_run_report *report)
{
    const lb_fidelity *fidelity = &report->fidelity;
    lb_page_verdict(out, fidelity->verdict == LB_VERDICT_OK, &fidelity->reasons, "Verdict: %s",
                    lb_verdict_names[fidelity->verdict]);
    char status[40] = "";
    if (report->exit_status >= 0)
        snprintf(status, sizeof status, " The exit status was %d.", report->exit_status);
    lb_page_put(out, "p", "%.4g s emulated in %.4g s%s, under the plan %s, on the %s datapath.%s",
                lb_run_report_length(report), report->wall_seconds,
                lb_page_dilation(", at dilation", report->dilation).text, report->plan,
                report->datapath, status);
    fputs("<ul>", out);
    for (size_t i = 0; i < report->jobs.count; i++) {
        const lb_logged_job *job = &report->jobs.items[i];
        if (isnan(job->seconds))
            lb_page_put(out, "li", "Job %zu, of %zu ranks, has not finished.", i + 1,
                        job->rank_count);
        else
            lb_page_put(out, "li", "Job %zu, of %zu ranks, took %.4g s.", i + 1, job->rank_count,
                        job->seconds);
    }
    for (size_t i = 0; i < report->link_change_count; i++) {
        const lb_reported_link_change *change = &report->link_changes[i];
        lb_page_put(out, "li", "At %.4g s, link %s became %s: %s.", change->seconds, change->name,
                    change->up ? "up" : "down", change->description);
    }
    fputs("</ul>\n", out);
}

static void put_how_to_repeat(const view *of)
{
    const lb_provenance *provenance = &of->report->provenance;
    lb_strv command = {0};
    if (provenance->environment.count)
        lb_strv_add(&command, "env");
    lb_strv_extend(&command, provenance->environment.items);
    lb_strv_extend(&command, provenance->command.items);
    char *line = lb_page_shell_line(&command);
    char circuits[32] = "";
    if (of->topology->optical.node != LB_NO_NODE)
        snprintf(circuits, sizeof circuits, " --circuits %u", of->topology->optical.circuits);
    lb_page_put(of->out, "h2", "To repeat it");
    lb_page_put(of->out, "p", "With lambdabed %s, and a cluster of this file under%s --plan %s%s:",
                provenance->version, lb_page_dilation(" --dilation", of->report->dilation).text,
                of->report->plan, circuits);
    lb_page_put(of->out, "pre", "%s", provenance->topology_file);
    lb_page_put(of->out, *line ? "pre" : "p", "%s",
                *line ? line : "This report has no record of its command.");
    free(line);
    lb_strv_clear(&command);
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

bool lb_page_of_run(FILE *out, const lb_run_report *report, const lb_live *live, lb_error *error)
{
    view of = {.out = out,
               .report = report,
               .links = live ? live->links.items : report->links.items,
               .seconds = live ? live->seconds : lb_run_report_length(report),
               .period = "since the page was last renewed",
               .topology = topology_of(report, error),
               .is_live = live != NULL};
    if (!of.topology)
        return false;
    if (!live)
        choose_period(&of);
    lb_page_begin(out, live ? live->pause : 0, live ? "%s, live" : "A run on %s",
                  of.topology->name);
    put_summary(out, report);
    put_network(&of);
    lb_page_schedule(out, report);
    put_jobs(out, &report->jobs);
    put_how_to_repeat(&of);
    lb_page_end(out);
    lb_topology_free(of.topology);
    return true;
}
