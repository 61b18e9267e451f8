/* `lambdabed explain`: asks the controller which paths a message would take and why. The
 * controller answers with the routes in force. This command adds the other paths that ECMP may
 * choose, and marks the hops that are cut. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/printable.h"
#include "common/record.h"
#include "common/text.h"
#include "common/units.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"
#include "testbed/cluster/down_links.h"
#include "topologies/model/routing.h"

#define TIMEOUT (30 * LB_SECOND)

/* Links are arrays of names. The optional keys are those that this command adds. */
typedef struct {
    char *from, *to, *network, *reason;
    json_t *links, *down_links;
    double equal_paths;  /* among which a connection's hash chooses */
    json_t *equal_links; /* of all those */
} explained_hop;

static const lb_record_type hop_type = LB_RECORD_TYPE(
    explained_hop, LB_FIELD(explained_hop, from), LB_FIELD(explained_hop, to),
    LB_FIELD(explained_hop, network), LB_FIELD(explained_hop, reason),
    LB_FIELD(explained_hop, links), LB_FIELD(explained_hop, down_links, .optional = true),
    LB_FIELD(explained_hop, equal_paths, .optional = true),
    LB_FIELD(explained_hop, equal_links, .optional = true));

typedef struct {
    double share;
    explained_hop *hops;
    size_t hop_count;
    json_t *reply_links, *down_reply_links;
    bool cut;
} explained_path;

static const lb_record_type path_type =
    LB_RECORD_TYPE(explained_path, LB_FIELD(explained_path, share),
                   LB_LIST_FIELD(explained_path, hops, hop_count, .type = &hop_type),
                   LB_FIELD(explained_path, reply_links),
                   LB_FIELD(explained_path, down_reply_links, .optional = true),
                   LB_FIELD(explained_path, cut, .optional = true));

typedef struct {
    char *from, *to, *plan;
    uint64_t size;
    explained_path *paths;
    size_t path_count;
    json_t *down_links; /* of the whole cluster */
} explanation;

static const lb_record_type explanation_type =
    LB_RECORD_TYPE(explanation, LB_FIELD(explanation, from), LB_FIELD(explanation, to),
                   LB_FIELD(explanation, size), LB_FIELD(explanation, plan),
                   LB_LIST_FIELD(explanation, paths, path_count, .key = "ways", .type = &path_type),
                   LB_FIELD(explanation, down_links, .optional = true));

static bool is_digits(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

/* A host's name, or a rank where mpirun would put it. */
static json_t *host_named(const lb_cluster *cluster, const char *word, lb_error *error)
{
    if (!is_digits(word))
        return json_string(LB_SHOWN(word));
    size_t rank = strtoul(word, NULL, 10);
    if (rank < cluster->info.placement_count)
        return json_string(cluster->info.placement[rank]);
    lb_bad_input(error, "there is no rank %s; the slots are for ranks 0 to %zu", LB_SHOWN(word),
                 cluster->info.placement_count - 1);
    return NULL;
}

static bool is_spread(const lb_topology *topology, const json_t *links)
{
    bool spread = topology->is_ecmp && !topology->is_tree && json_array_size(links) > 0;
    for (size_t i = 0, link = 0; i < json_array_size(links) && spread; i++)
        spread = lb_topology_link(topology, json_string_value(json_array_get(links, i)), &link,
                                  &(lb_error){0}) &&
                 lb_routing_covers(topology, link);
    return spread;
}

/* Gives the links that a connection may take in place of `links`, which are one path of the packet
 * network or of another, and counts the paths. */
static json_t *equal_links(const lb_topology *topology, const json_t *links, const char *from,
                           const char *to, double *paths)
{
    *paths = 1;
    if (!is_spread(topology, links))
        return json_deep_copy(links);
    bool *used = lb_calloc(topology->link_count, sizeof *used);
    *paths = lb_routing_count_paths(topology,
                                    (lb_host_pair){lb_topology_node_named(topology, from),
                                                   lb_topology_node_named(topology, to)},
                                    used);
    json_t *names = json_array();
    for (size_t link = 0; link < topology->link_count; link++)
        if (used[link])
            json_array_append_new(names, json_string(topology->links[link].name));
    free(used);
    return names;
}

static void mark_cuts(const lb_topology *topology, const explanation *answer, explained_path *path)
{
    for (explained_hop *hop = path->hops; hop < path->hops + path->hop_count; hop++) {
        hop->equal_links = equal_links(topology, hop->links, hop->from, hop->to, &hop->equal_paths);
        hop->down_links = lb_links_select(hop->equal_links, answer->down_links, true);
        path->cut |= json_array_size(hop->down_links) > 0;
    }
    json_t *back = equal_links(topology, path->reply_links, answer->to, answer->from, &(double){0});
    path->down_reply_links = lb_links_select(back, answer->down_links, true);
    json_decref(back);
}

/* Takes the links off those that have yet to be mentioned. */
static lb_text mention(const json_t *links, json_t **unmentioned)
{
    json_t *rest = lb_links_select(*unmentioned, links, false);
    json_decref(*unmentioned);
    *unmentioned = rest;
    return lb_down_links_text(links);
}

static void print_path(const explained_path *path, json_t **unmentioned)
{
    if (path->hop_count == 0)
        puts("  it stays on the host, in shared memory");
    for (const explained_hop *hop = path->hops; hop < path->hops + path->hop_count; hop++) {
        printf("  %-4s -> %-4s  %-7s  ", hop->from, hop->to, hop->network);
        if (json_array_size(hop->down_links) > 0)
            printf("CUT: %s\n", mention(hop->down_links, unmentioned).text);
        else
            puts(hop->reason);
        if (hop->equal_paths > 1)
            printf("  Under ecmp each TCP connection takes one of %.15g such paths, by its hash.\n",
                   hop->equal_paths);
    }
    if (path->cut)
        puts("  The route does not go around a link that is down, so bytes that take it are lost.");
    else if (json_array_size(path->down_reply_links) > 0)
        printf("  The way back is CUT: %s. A sender that needs a reply will wait.\n",
               mention(path->down_reply_links, unmentioned).text);
}

static void print_text(const explanation *answer)
{
    printf("%s from %s to %s, under the plan %s\n", lb_format_bytes(answer->size).text,
           answer->from, answer->to, answer->plan);
    json_t *unmentioned = json_incref(answer->down_links);
    for (size_t i = 0; i < answer->path_count; i++) {
        if (answer->path_count > 1)
            printf("%.3g%% of such bytes:\n", 100 * answer->paths[i].share);
        print_path(&answer->paths[i], &unmentioned);
    }
    if (json_array_size(unmentioned) > 0)
        printf("Off this path, %s.\n", lb_down_links_text(unmentioned).text);
    json_decref(unmentioned);
}

static void print_json(const explanation *answer)
{
    json_t *json = lb_record_encode(&explanation_type, answer);
    lb_print_json(json);
    json_decref(json);
}

static bool ask(const lb_cluster *cluster, const lb_arguments *arguments, uint64_t size,
                explanation *answer, lb_error *error)
{
    if (!arguments->options[LB_OPTION_SIZE])
        size = MAX(cluster->topology->optical.threshold, 1024 * 1024);
    json_t *request =
        json_pack("{ss so so sI}", "op", "explain", "from",
                  host_named(cluster, arguments->operands[0], error), "to",
                  host_named(cluster, arguments->operands[1], error), "size", (json_int_t)size);
    json_t *reply = request ? lb_cluster_control(cluster, request, TIMEOUT, error) : NULL;
    if (!reply)
        return false;
    bool decoded = lb_record_decode(&explanation_type, reply, answer, error);
    json_decref(reply);
    if (!decoded)
        return lb_fail(error, "cannot read the controller's explanation: %s", error->text);
    lb_network_status network = lb_network_status_fetch(cluster);
    lb_network_status_adopt_routes(&network, cluster->topology);
    answer->down_links = lb_down_links(cluster, &network);
    lb_network_status_clear(&network);
    for (size_t i = 0; i < answer->path_count; i++)
        mark_cuts(cluster->topology, answer, &answer->paths[i]);
    return true;
}

static bool explain(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    const char *text = arguments->options[LB_OPTION_SIZE];
    uint64_t size = 0;
    if (text &&
        !lb_parse_size(lb_sprintf("%s%s", text, is_digits(text) ? "B" : "").text, &size, error))
        return lb_bad_input(error, "--size: %s", error->text);
    lb_cluster cluster;
    explanation answer = {0};
    bool answered = lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error) &&
                    ask(&cluster, arguments, size, &answer, error);
    lb_cluster_close(&cluster);
    if (answered)
        (arguments->options[LB_OPTION_JSON] ? print_json : print_text)(&answer);
    lb_record_clear(&explanation_type, &answer);
    return answered;
}

const lb_verb lb_verb_explain = {
    .name = "explain",
    .usage = "SRC DST [OPTIONS]",
    .summary = "Show the path that a message takes between two hosts or ranks, and why",
    .example = "lambdabed explain h3 h12 --size 64KiB",
    .options = LB_TAKES(NAME) | LB_TAKES(SIZE) | LB_TAKES(JSON),
    .min_operands = 2,
    .max_operands = 2,
    .act = explain,
};
