/* `lambdabed counters`: shows the report's `links` as they stand. */
#include "common/record.h"
#include "testbed/cli/verbs.h"
#include "testbed/report/report.h"

typedef struct {
    char *from, *to;
    long long bytes, packets, drops;
} direction_row;

typedef struct {
    char *name, *kind;
    direction_row *directions;
    size_t direction_count;
} link_row;

typedef struct {
    link_row *links;
    size_t link_count;
} counter_table;

static const lb_record_type direction_type =
    LB_RECORD_TYPE(direction_row, LB_FIELD(direction_row, from), LB_FIELD(direction_row, to),
                   LB_FIELD(direction_row, bytes), LB_FIELD(direction_row, packets),
                   LB_FIELD(direction_row, drops));

static const lb_record_type link_type =
    LB_RECORD_TYPE(link_row, LB_FIELD(link_row, name), LB_FIELD(link_row, kind),
                   LB_LIST_FIELD(link_row, directions, direction_count, .type = &direction_type));

static const lb_record_type table_type = LB_RECORD_TYPE(
    counter_table, LB_LIST_FIELD(counter_table, links, link_count, .type = &link_type));

static bool print_counters(const json_t *counters, lb_error *error)
{
    counter_table table = {0};
    if (!lb_record_decode(&table_type, counters, &table, error))
        return lb_fail(error, "cannot read the cluster's counters: %s", error->text);
    printf("%-11s %-10s %-5s %-5s %15s %12s %8s\n", "link", "kind", "from", "to", "bytes",
           "packets", "drops");
    for (const link_row *link = table.links; link < table.links + table.link_count; link++) {
        for (size_t i = 0; i < link->direction_count; i++) {
            const direction_row *row = &link->directions[i];
            printf("%-11s %-10s %-5s %-5s %15lld %12lld %8lld\n", link->name, link->kind, row->from,
                   row->to, row->bytes, row->packets, row->drops);
        }
    }
    lb_record_clear(&table_type, &table);
    return true;
}

static bool show_counters(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    lb_cluster cluster;
    json_t *links = NULL;
    if (lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error))
        links = lb_report_links(&cluster, error);
    lb_cluster_close(&cluster);
    if (!links)
        return false;
    json_t *counters = json_pack("{so}", "links", links);
    bool printed = true;
    if (arguments->options[LB_OPTION_JSON])
        lb_print_json(counters);
    else
        printed = print_counters(counters, error);
    json_decref(counters);
    return printed;
}

const lb_verb lb_verb_counters = {
    .name = "counters",
    .usage = "[OPTIONS]",
    .summary = "Show the bytes, packets and drops on each link so far",
    .example = "lambdabed counters --json",
    .options = LB_TAKES(NAME) | LB_TAKES(JSON),
    .act = show_counters,
};
