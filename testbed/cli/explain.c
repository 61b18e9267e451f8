#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/suggest.h"
#include "common/units.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"
#include "testbed/cluster/down_links.h"

#define TIMEOUT (30 * LB_SECOND)

static bool is_digits(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

/* A host's name, or a rank where mpirun would put it. */
static json_t *host_named(const lb_cluster *cluster, const char *word, lb_error *error)
{
    const json_t *placement = json_object_get(cluster->description, "placement");
    if (!is_digits(word))
        return json_string(LB_SHOWN(word));
    json_t *host = json_incref(json_array_get(placement, strtoul(word, NULL, 10)));
    if (!host)
        lb_bad_input(error, "there is no rank %s; the slots are for ranks 0 to %zu", LB_SHOWN(word),
                     json_array_size(placement) - 1);
    return host;
}

/* Returns whether any of the links are down. */
static bool note_down(json_t *object, const char *links, const char *key, const json_t *down)
{
    json_object_set_new(object, key, lb_links_select(json_object_get(object, links), down, true));
    return json_array_size(json_object_get(object, key)) > 0;
}

static void mark_cuts(json_t *answer, const json_t *down)
{
    size_t index = 0;
    json_t *way = NULL;
    json_array_foreach (json_object_get(answer, "ways"), index, way) {
        const json_t *hops = json_object_get(way, "hops");
        bool cut = false;
        for (size_t i = 0; i < json_array_size(hops); i++)
            cut |= note_down(json_array_get(hops, i), "links", "down_links", down);
        note_down(way, "reply_links", "down_reply_links", down);
        json_object_set_new(way, "cut", json_boolean(cut));
    }
    json_object_set(answer, "down_links", (json_t *)down);
}

/* Takes the links off those that have yet to be mentioned. */
static lb_path mention(const json_t *links, json_t **unmentioned)
{
    json_t *rest = lb_links_select(*unmentioned, links, false);
    json_decref(*unmentioned);
    *unmentioned = rest;
    return lb_down_links_text(links);
}

static void print_way(const json_t *way, json_t **unmentioned)
{
    const json_t *hops = json_object_get(way, "hops");
    if (json_array_size(hops) == 0)
        puts("  it stays on the host, in shared memory");
    for (size_t i = 0; i < json_array_size(hops); i++) {
        const json_t *hop = json_array_get(hops, i);
        const json_t *down = json_object_get(hop, "down_links");
        printf("  %-4s -> %-4s  %-7s  ", lb_json_text(hop, "from"), lb_json_text(hop, "to"),
               lb_json_text(hop, "network"));
        if (json_array_size(down) > 0)
            printf("CUT: %s\n", mention(down, unmentioned).text);
        else
            puts(lb_json_text(hop, "reason"));
    }
    const json_t *replies = json_object_get(way, "down_reply_links");
    if (json_is_true(json_object_get(way, "cut")))
        puts("  These bytes do not arrive, as the route does not go around a link that is down.");
    else if (json_array_size(replies) > 0)
        printf("  The way back is CUT: %s. A sender that needs a reply will wait.\n",
               mention(replies, unmentioned).text);
}

static void print_ways(const json_t *answer)
{
    const json_t *ways = json_object_get(answer, "ways");
    printf("%s from %s to %s, under the plan %s\n",
           lb_format_bytes((uint64_t)lb_json_integer(answer, "size")).text,
           lb_json_text(answer, "from"), lb_json_text(answer, "to"), lb_json_text(answer, "plan"));
    json_t *unmentioned = json_incref(json_object_get(answer, "down_links"));
    size_t index = 0;
    const json_t *way = NULL;
    json_array_foreach (ways, index, way) {
        if (json_array_size(ways) > 1)
            printf("%.3g%% of such bytes:\n",
                   100 * json_number_value(json_object_get(way, "share")));
        print_way(way, &unmentioned);
    }
    if (json_array_size(unmentioned) > 0)
        printf("Off this path, %s.\n", lb_down_links_text(unmentioned).text);
    json_decref(unmentioned);
}

static json_t *ask(const lb_cluster *cluster, const lb_arguments *arguments, uint64_t size,
                   lb_error *error)
{
    uint64_t usual = MAX(cluster->topology->optical.threshold, 1024 * 1024);
    json_t *request = json_pack("{ss so so sI}", "op", "explain", "from",
                                host_named(cluster, arguments->operands[0], error), "to",
                                host_named(cluster, arguments->operands[1], error), "size",
                                (json_int_t)(arguments->options[LB_OPTION_SIZE] ? size : usual));
    json_t *answer = request ? lb_cluster_control(cluster, request, TIMEOUT, error) : NULL;
    if (answer) {
        json_t *down = lb_down_links_now(cluster);
        mark_cuts(answer, down);
        json_decref(down);
    }
    return answer;
}

static bool explain(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    const char *text = arguments->options[LB_OPTION_SIZE];
    uint64_t size = 0;
    if (text &&
        !lb_parse_size(lb_path_of("%s%s", text, is_digits(text) ? "B" : "").text, &size, error))
        return lb_bad_input(error, "--size: %s", error->text);
    lb_cluster cluster;
    json_t *answer = lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error)
                         ? ask(&cluster, arguments, size, error)
                         : NULL;
    lb_cluster_close(&cluster);
    if (answer)
        (arguments->options[LB_OPTION_JSON] ? lb_print_json : print_ways)(answer);
    json_decref(answer);
    return answer;
}

const lb_verb lb_verb_explain = {
    .name = "explain",
    .usage = "SRC DST [OPTIONS]",
    .summary = "Show the path that a message takes between two hosts or ranks, and why",
    .example = "lambdabed explain h3 h12 --size 64KiB",
    .options = LB_TAKES(NAME) | LB_TAKES(SIZE) | LB_TAKES(JSON),
    .least_operands = 2,
    .most_operands = 2,
    .act = explain,
};
