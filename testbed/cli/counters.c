#include "testbed/cli/verbs.h"
#include "testbed/report/report.h"

static void print_counters(const json_t *counters)
{
    printf("%-11s %-10s %-5s %-5s %15s %12s %8s\n", "link", "kind", "from", "to", "bytes",
           "packets", "drops");
    size_t index = 0;
    const json_t *link = NULL;
    json_array_foreach (json_object_get(counters, "links"), index, link) {
        size_t which = 0;
        const json_t *way = NULL;
        json_array_foreach (json_object_get(link, "directions"), which, way)
            printf("%-11s %-10s %-5s %-5s %15lld %12lld %8lld\n", lb_json_text(link, "name"),
                   lb_json_text(link, "kind"), lb_json_text(way, "from"), lb_json_text(way, "to"),
                   lb_json_integer(way, "bytes"), lb_json_integer(way, "packets"),
                   lb_json_integer(way, "drops"));
    }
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
    (arguments->options[LB_OPTION_JSON] ? lb_print_json : print_counters)(counters);
    json_decref(counters);
    return true;
}

const lb_verb lb_verb_counters = {
    .name = "counters",
    .usage = "[OPTIONS]",
    .summary = "Show the bytes, packets and drops on each link so far",
    .example = "lambdabed counters --json",
    .options = LB_TAKES(NAME) | LB_TAKES(JSON),
    .act = show_counters,
};
