/* The page about a run. A report is the user's file, and so may lack anything or hold anything. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/abi/job_log.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/units.h"
#include "testbed/pages/charts.h"
#include "testbed/pages/page.h"
#include "testbed/pages/topology_picture.h"

#define BUSIEST 12   /* links that are listed */
#define LAST_JOBS 3  /* that get charts */
#define MAX_SIDE 256 /* cells of a matrix */
#define MAX_CIRCUITS 128
#define FULLEST 1.1 /* load; the links of release 0.1.0 could exceed their rate */

typedef struct {
    FILE *out;
    const json_t *report, *links;
    double seconds; /* that the links' bytes are set against */
    const char *period;
    lb_topology *topology;
    bool is_live;
} view;

static void put_rate(FILE *out, const json_t *wire)
{
    long long rate = lb_json_integer(wire, "rate");
    fputs(rate ? lb_path_of("rate: %lldbit", rate).text : "rate: unlimited", out);
    fprintf(out, ", delay: %.0fns", 1e9 * lb_json_number(wire, "delay_seconds"));
}

static const char *end_of(const json_t *link, size_t which)
{
    return lb_json_text(json_array_get(json_object_get(link, "ends"), which), "node");
}

/* For a report without its topology's file: as much of one as the picture needs. */
static char *outline_of(const json_t *model)
{
    const json_t *links = json_object_get(model, "links");
    const json_t *optical = json_object_get(model, "optical");
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    const char *node = "h0";
    fputs("tree:\n", out);
    for (size_t i = 0; i < json_array_size(links); i++) {
        const json_t *link = json_array_get(links, i);
        if (strcmp(end_of(link, 0), node) != 0 || *end_of(link, 1) != 's')
            continue;
        node = end_of(link, 1);
        size_t fanout = 0;
        for (size_t k = 0; k < json_array_size(links); k++)
            fanout += strcmp(end_of(json_array_get(links, k), 1), node) == 0;
        fprintf(out, "- {fanout: %zu, ", fanout);
        put_rate(out, link);
        fputs("}\n", out);
    }
    if (json_is_object(optical)) {
        fprintf(out, "optical: {circuits: %lld, ports: %lld, ",
                lb_json_integer(optical, "circuits"), lb_json_integer(optical, "ports"));
        put_rate(out, optical);
        fputs("}\n", out);
    }
    fclose(out);
    return text;
}

static lb_topology *topology_of(const json_t *report, lb_error *error)
{
    const json_t *model = json_object_get(report, "topology");
    const char *file = lb_json_text(json_object_get(report, "provenance"), "topology_file");
    char *text = *file ? lb_strdup(file) : outline_of(model);
    lb_topology *topology = lb_topology_parse("its topology", text, strlen(text), error);
    free(text);
    if (topology) {
        snprintf(topology->name, sizeof topology->name, "%s", lb_json_text(model, "name"));
        topology->optical.circuits =
            (uint32_t)lb_json_integer(json_object_get(model, "optical"), "circuits");
    }
    return topology;
}

static double busier_bytes(const view *of, size_t link)
{
    const json_t *directions = json_object_get(json_array_get(of->links, link), "directions");
    return MAX(lb_json_number(json_array_get(directions, 0), "bytes"),
               lb_json_number(json_array_get(directions, 1), "bytes"));
}

static double load_of(const view *of, size_t link)
{
    double rate = (double)of->topology->links[link].wire.rate;
    return rate > 0 && of->seconds > 0 ? 8 * busier_bytes(of, link) / rate / of->seconds : 0;
}

/* Gives each pair of hosts a row, up to MAX_CIRCUITS of them, and returns the spans. */
static size_t list_circuits(const view *of, lb_host_pair *pairs, size_t *pair_count, lb_bar *spans)
{
    size_t count = 0;
    size_t index = 0;
    const json_t *span = NULL;
    json_array_foreach (json_object_get(of->report, "circuit_spans"), index, span) {
        lb_strv names = lb_strv_from_json(json_object_get(span, "hosts"));
        uint32_t hosts[2] = {0, 0};
        bool known = names.count == 2 &&
                     lb_topology_host(of->topology, names.items[0], &hosts[0], &(lb_error){0}) &&
                     lb_topology_host(of->topology, names.items[1], &hosts[1], &(lb_error){0});
        lb_strv_clear(&names);
        lb_host_pair pair = {MIN(hosts[0], hosts[1]), MAX(hosts[0], hosts[1])};
        size_t row = 0;
        while (row < *pair_count && (pairs[row].a != pair.a || pairs[row].b != pair.b))
            row++;
        if (!known || row == MAX_CIRCUITS)
            continue;
        pairs[row] = pair;
        *pair_count = MAX(*pair_count, row + 1);
        spans[count] = (lb_bar){.row = row,
                                .low = lb_json_number(span, "from"),
                                .high = json_is_number(json_object_get(span, "to"))
                                            ? lb_json_number(span, "to")
                                            : lb_json_number(of->report, "seconds")};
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
            present |=
                spans[i].row == row && spans[i].high >= lb_json_number(of->report, "seconds");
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
                 lb_format_bytes((uint64_t)MIN(MAX(busier_bytes(of, i), 0), 1e18)).text);
    }
    qsort(bars, count, sizeof *bars, by_value);
    lb_page_figure_begin(of->out, "links", "The busiest links",
                    lb_path_of("Each in its busier direction, %s.", of->period).text);
    lb_chart_bars(of->out, "% of the rate in the file", bars, MIN(count, BUSIEST), 100);
    lb_page_figure_end(of->out);
    free(bars);
}

static void put_network(const view *of)
{
    const json_t *recorded = json_object_get(of->report, "circuit_spans");
    lb_host_pair pairs[MAX_CIRCUITS];
    lb_bar *spans = lb_calloc(json_array_size(recorded), sizeof *spans);
    double *loads = lb_calloc(of->topology->link_count, sizeof *loads);
    lb_picture_overlay use = {loads, pairs, 0};
    size_t count = list_circuits(of, pairs, &use.circuit_count, spans);
    if (of->is_live)
        use.circuit_count = keep_present(of, pairs, use.circuit_count, spans, count);
    for (size_t i = 0; i < of->topology->link_count; i++)
        loads[i] = load_of(of, i);
    lb_page_figure_begin(
        of->out, "topology", "Topology",
        json_is_array(of->links)
            ? lb_path_of("A link is darker and wider with its load, %s.", of->period).text
            : "The links' bytes were not measured.");
    lb_picture_svg(of->out, of->topology, json_is_array(of->links) ? &use : NULL);
    lb_page_figure_end(of->out);
    if (json_is_array(of->links))
        put_busiest(of, loads);
    if (count > 0) {
        lb_page_figure_begin(of->out, "circuits", "Circuits over time",
                        count < json_array_size(recorded)
                            ? lb_path_of("Only the first %d pairs of hosts.", MAX_CIRCUITS).text
                            : "When each was set up.");
        lb_chart_spans(of->out, spans, count, lb_json_number(of->report, "seconds"));
        lb_page_figure_end(of->out);
    } else if (!recorded && of->topology->optical.node != LB_NO_NODE) {
        lb_page_put(of->out, "p", "This report has no record of its circuits.");
    }
    free(loads);
    free(spans);
}

static void put_matrix(const view *of, const json_t *ranks, const char *job)
{
    size_t step = (json_array_size(ranks) + MAX_SIDE - 1) / MAX_SIDE;
    size_t side = (json_array_size(ranks) + step - 1) / step;
    double *bytes = lb_calloc(side * side, sizeof *bytes);
    for (size_t from = 0; from < json_array_size(ranks); from++) {
        const char *key = NULL;
        const json_t *sent = NULL;
        json_object_foreach (json_object_get(json_array_get(ranks, from), "sent_to"), key, sent)
            if (strtoul(key, NULL, 10) < json_array_size(ranks))
                bytes[from / step * side + strtoul(key, NULL, 10) / step] +=
                    json_number_value(sent);
    }
    lb_page_figure_begin(of->out, "traffic", lb_path_of("Traffic%s", job).text,
                    "Payload between hosts, before compression.");
    lb_chart_matrix(of->out, bytes, side, step);
    lb_page_figure_end(of->out);
    free(bytes);
}

static void put_compression(const view *of, const json_t *ranks, const char *job)
{
    double *ratios = lb_calloc(json_array_size(ranks), sizeof *ratios);
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        double wire = lb_json_number(json_array_get(ranks, i), "wire_bytes");
        ratios[i] = wire > 0 ? lb_json_number(json_array_get(ranks, i), "payload_bytes") / wire : 0;
    }
    lb_page_figure_begin(of->out, "compression", lb_path_of("Compression%s", job).text,
                    "Below 1, headers outweigh the gain.");
    lb_chart_columns(of->out, "payload over bytes on the wire", ratios, json_array_size(ranks));
    lb_page_figure_end(of->out);
    free(ratios);
}

static void put_shared_memory(const view *of, const json_t *ranks, const char *job)
{
    static const char *const names[] = {"read_hits",    "read_misses", "write_hits",
                                        "write_misses", "read_stalls", "write_stalls",
                                        "full_stalls",  "messages"};
    lb_page_put(of->out, "h2", "Shared memory%s, all ranks together", job);
    fputs("<ul>", of->out);
    for (size_t i = 0; i < LB_COUNT(names); i++) {
        double sum = 0;
        for (size_t rank = 0; rank < json_array_size(ranks); rank++)
            sum += lb_json_number(json_object_get(json_array_get(ranks, rank), "dsm"), names[i]);
        lb_page_put(of->out, "li", "%s: %.0f", names[i], sum);
    }
    fputs("</ul>\n", of->out);
}

static void put_jobs(const view *of)
{
    const json_t *jobs = json_object_get(of->report, "jobs");
    size_t count = json_array_size(jobs);
    for (size_t i = count - MIN(count, LAST_JOBS); i < count; i++) {
        const json_t *ranks = json_object_get(json_array_get(jobs, i), "ranks");
        const json_t *first = json_array_get(ranks, 0);
        lb_path job = count > 1 ? lb_path_of(" of job %zu", i + 1) : lb_path_of("%s", "");
        if (json_object_get(first, "dsm"))
            put_shared_memory(of, ranks, job.text);
        if (json_object_get(first, "sent_to"))
            put_matrix(of, ranks, job.text);
        if (json_is_number(json_object_get(first, "wire_bytes")))
            put_compression(of, ranks, job.text);
        if (!json_object_get(first, "sent_to"))
            lb_page_put(of->out, "p",
                        "Job %zu has no traffic matrix. Our BTL records one when the job finishes.",
                        i + 1);
    }
}

static void put_summary(const view *of)
{
    const json_t *fidelity = json_object_get(of->report, "fidelity");
    const json_t *jobs = json_object_get(of->report, "jobs");
    const json_t *status = json_object_get(of->report, "exit_status");
    const char *verdict = lb_json_text(fidelity, "verdict");
    lb_page_verdict(of->out, strcmp(verdict, "ok") == 0, lb_path_of("Verdict: %.40s", verdict).text,
                    json_object_get(fidelity, "reasons"));
    lb_page_put(of->out, "p",
                "%.4g s emulated in %.4g s%s, under the plan %s, on the %s datapath.%s",
                lb_json_number(of->report, "seconds"), lb_json_number(of->report, "wall_seconds"),
                lb_page_dilation(of->report, ", at dilation").text,
                lb_json_text(of->report, "plan"), lb_json_text(of->report, "datapath"),
                json_is_integer(status)
                    ? lb_path_of(" The exit status was %lld.", json_integer_value(status)).text
                    : "");
    fputs("<ul>", of->out);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        lb_page_put(of->out, "li", "Job %zu, of %zu ranks, %s.", i + 1,
                    json_array_size(json_object_get(job, "ranks")),
                    json_is_number(json_object_get(job, "seconds"))
                        ? lb_path_of("took %.4g s", lb_json_number(job, "seconds")).text
                        : "has not finished");
    }
    size_t index = 0;
    const json_t *one = NULL;
    json_array_foreach (json_object_get(of->report, "link_changes"), index, one)
        lb_page_put(of->out, "li", "At %.4g s, link %s became %s: %s.",
                    lb_json_number(one, "seconds"), lb_json_text(one, "name"),
                    json_is_true(json_object_get(one, "up")) ? "up" : "down",
                    lb_json_text(one, "description"));
    fputs("</ul>\n", of->out);
}

static void put_recipe(const view *of)
{
    const json_t *provenance = json_object_get(of->report, "provenance");
    json_t *words = json_array();
    json_array_extend(words, json_object_get(provenance, "environment"));
    if (json_array_size(words))
        json_array_insert_new(words, 0, json_string("env"));
    json_array_extend(words, json_object_get(provenance, "command"));
    char *line = lb_page_shell_line(words);
    lb_page_put(of->out, "h2", "To repeat it");
    if (provenance) {
        lb_page_put(
            of->out, "p", "With lambdabed %s, and a cluster of this file under%s --plan %s%s:",
            lb_json_text(provenance, "version"), lb_page_dilation(of->report, " --dilation").text,
            lb_json_text(of->report, "plan"),
            of->topology->optical.node == LB_NO_NODE
                ? ""
                : lb_path_of(" --circuits %u", of->topology->optical.circuits).text);
        lb_page_put(of->out, "pre", "%s", lb_json_text(provenance, "topology_file"));
    }
    lb_page_put(of->out, *line ? "pre" : "p", "%s",
                *line ? line : "This report has no record of its command.");
    free(line);
    json_decref(words);
}

/* Starting and ending a job sends next to nothing, and would water the loads down. But a link that
 * carried more than it could in the jobs' time has had other traffic. */
static void choose_period(view *of)
{
    view jobs = *of;
    jobs.seconds = lb_jobs_seconds(json_object_get(of->report, "jobs"));
    jobs.period = "over the time of the jobs";
    bool fits = jobs.seconds > 0 && jobs.seconds < of->seconds;
    for (size_t i = 0; i < of->topology->link_count; i++)
        fits &= load_of(&jobs, i) <= FULLEST;
    of->period = "over the whole run";
    *of = fits ? jobs : *of;
}

bool lb_page_of_run(FILE *out, const json_t *report, const lb_live *live, lb_error *error)
{
    if (lb_json_integer(report, "format") != 1 || !json_object_get(report, "fidelity"))
        return lb_bad_input(error,
                            "this is not a run's report or a comparison's results, in format 1");
    view of = {out,
               report,
               live ? live->links : json_object_get(report, "links"),
               live ? live->seconds : lb_json_number(report, "seconds"),
               "since the page was last renewed",
               topology_of(report, error),
               live != NULL};
    if (!of.topology)
        return false;
    if (!live)
        choose_period(&of);
    lb_page_begin(out, lb_path_of(live ? "%s, live" : "A run on %s", of.topology->name).text,
                  live ? live->pause : 0);
    put_summary(&of);
    put_network(&of);
    lb_page_schedule(out, report);
    put_jobs(&of);
    put_recipe(&of);
    lb_page_end(out);
    lb_topology_free(of.topology);
    return true;
}
