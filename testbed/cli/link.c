#include <string.h>

#include "common/ipc/fd_message.h"
#include "common/memory.h"
#include "common/suggest.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"

static const struct {
    lb_option option;
    const char *key;
} wire_options[] = {
    {LB_OPTION_RATE, "rate"}, {LB_OPTION_DELAY, "delay"}, {LB_OPTION_JITTER, "jitter"},
    {LB_OPTION_LOSS, "loss"}, {LB_OPTION_QUEUE, "queue"},
};

static void print_links(const json_t *reply)
{
    size_t index = 0;
    const json_t *link = NULL;
    json_array_foreach (json_object_get(reply, "links"), index, link)
        printf("%-11s %-8s %-5s %s\n", lb_json_text(link, "name"), lb_json_text(link, "kind"),
               json_is_true(json_object_get(link, "up")) ? "up" : "down",
               lb_json_text(link, "description"));
}

static bool is_word(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

/* "up" or "down" may stand before or after the link, and its two nodes may stand for its name. */
static json_t *make_request(const lb_arguments *arguments, lb_error *error)
{
    json_t *settings = json_object();
    for (size_t i = 0; i < LB_COUNT(wire_options); i++)
        if (arguments->options[wire_options[i].option])
            json_object_set_new(settings, wire_options[i].key,
                                json_string(LB_SHOWN(arguments->options[wire_options[i].option])));
    lb_path name = {""};
    for (size_t i = 0; i < arguments->operand_count; i++) {
        const char *word = arguments->operands[i];
        if (is_word(word, "up", "down") && !json_object_get(settings, "state"))
            json_object_set_new(settings, "state", json_string(word));
        else if (i > 0 || !is_word(word, "list", "set"))
            name = lb_path_of("%s%s%s", name.text, name.text[0] ? "-" : "", LB_SHOWN(word));
    }
    if (name.text[0] || json_object_size(settings) == 0)
        return json_pack("{ss ss* so}", "op", "link", "name", name.text[0] ? name.text : NULL,
                         "settings", settings);
    json_decref(settings);
    lb_bad_input(error, "name the link to change, as in `%s`", lb_verb_link.example);
    return NULL;
}

static bool link_verb(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    json_t *request = make_request(arguments, error);
    if (!request)
        return false;
    lb_cluster cluster;
    json_t *reply = NULL;
    if (lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error))
        reply = lb_fd_message_call(cluster.socket, json_incref(request), NULL, error);
    lb_cluster_close(&cluster);
    json_decref(request);
    if (!reply)
        return false;
    json_t *shown = json_pack("{sO}", "links", json_object_get(reply, "links"));
    (arguments->options[LB_OPTION_JSON] ? lb_print_json : print_links)(shown);
    json_decref(shown);
    json_decref(reply);
    return true;
}

const lb_verb lb_verb_link = {
    .name = "link",
    .usage = "[LINK [up | down]] [OPTIONS]",
    .summary = "List links, or change one while the cluster runs",
    .example = "lambdabed link h0-s0 --rate 10Mbit --delay 5ms",
    .options = LB_TAKES(NAME) | LB_TAKES(JSON) | LB_TAKES(RATE) | LB_TAKES(DELAY) |
               LB_TAKES(JITTER) | LB_TAKES(LOSS) | LB_TAKES(QUEUE),
    .most_operands = 3,
    .act = link_verb,
};
