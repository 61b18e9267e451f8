/* `lambdabed link`: lists the links, or has init change one. `lambdabed switch` changes all of a
 * switch's. */
#include <stdlib.h>
#include <string.h>

#include "common/printable.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"

static bool print_links(const lb_init_links *reply, bool as_json, lb_error *error)
{
    if (as_json) {
        json_t *shown = json_pack("{sO}", "links", reply->links);
        lb_print_json(shown);
        json_decref(shown);
        return true;
    }
    lb_init_link_states states;
    if (!lb_init_link_states_decode(reply, &states, error))
        return false;
    for (size_t i = 0; i < states.count; i++) {
        const lb_init_link_state *link = &states.links[i];
        printf("%-11s %-8s %-5s %s\n", link->name, link->kind, link->up ? "up" : "down",
               link->description);
    }
    lb_record_clear(&lb_init_link_states_type, &states);
    return true;
}

static bool is_either(const char *text, const char *one, const char *other)
{
    return strcmp(text, one) == 0 || strcmp(text, other) == 0;
}

/* "up" or "down" may stand before or after the link, and its two nodes may stand for its name.
 * Returns that name, which the caller frees, or NULL if there is none. */
static char *read_operands(const lb_arguments *arguments, const char **state)
{
    lb_strv parts = {0};
    for (size_t i = 0; i < arguments->operand_count; i++) {
        const char *operand = arguments->operands[i];
        if (is_either(operand, "up", "down") && !*state)
            *state = operand;
        else if (*operand && (i > 0 || !is_either(operand, "list", "set")))
            lb_strv_add(&parts, "%s", LB_SHOWN(operand));
    }
    char *name = parts.count ? lb_strv_join(parts.items, "-") : NULL;
    lb_strv_clear(&parts);
    return name;
}

static bool ask_init(const lb_arguments *arguments, const lb_init_request *request, lb_error *error)
{
    lb_init_reply reply = {.links = {0}};
    lb_cluster cluster;
    bool done = lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error) &&
                lb_init_call(cluster.socket, request, &reply, NULL, error) &&
                print_links(&reply.links, arguments->options[LB_OPTION_JSON], error);
    lb_init_reply_clear(request->operation, &reply);
    lb_cluster_close(&cluster);
    return done;
}

static bool link_verb(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    const char *const *options = arguments->options;
    lb_init_link_change change = {.rate = options[LB_OPTION_RATE],
                                  .delay = options[LB_OPTION_DELAY],
                                  .jitter = options[LB_OPTION_JITTER],
                                  .loss = options[LB_OPTION_LOSS],
                                  .queue = options[LB_OPTION_QUEUE],
                                  .from = options[LB_OPTION_FROM]};
    char *name = read_operands(arguments, &change.state);
    if (!name && !lb_init_link_change_is_empty(&change))
        return lb_bad_input(error, "name the link to change, as in `%s`", lb_verb_link.example);
    lb_init_request request = {.operation = LB_INIT_LINK, .link = {name, change}};
    bool done = ask_init(arguments, &request, error);
    free(name);
    return done;
}

const lb_verb lb_verb_link = {
    .name = "link",
    .usage = "[LINK [up | down]] [OPTIONS]",
    .summary = "List links, or change one while the cluster runs",
    .example = "lambdabed link h0-s0 --rate 10Mbit --delay 5ms",
    .options = LB_TAKES(NAME) | LB_TAKES(JSON) | LB_TAKES(RATE) | LB_TAKES(DELAY) |
               LB_TAKES(JITTER) | LB_TAKES(LOSS) | LB_TAKES(QUEUE) | LB_TAKES(FROM),
    .max_operands = 3,
    .act = link_verb,
};

static bool switch_verb(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    const char *state = NULL;
    char *name = read_operands(arguments, &state);
    bool done =
        name && state
            ? ask_init(arguments,
                       &(lb_init_request){LB_INIT_SWITCH,
                                          .switch_change = {name, strcmp(state, "down") == 0}},
                       error)
            : lb_bad_input(error, "name a switch, and up or down, as in `%s`",
                           lb_verb_switch.example);
    free(name);
    return done;
}

const lb_verb lb_verb_switch = {
    .name = "switch",
    .usage = "SWITCH up | down [OPTIONS]",
    .summary = "Make a switch fail, or repair it",
    .example = "lambdabed switch s0 down",
    .options = LB_TAKES(NAME) | LB_TAKES(JSON),
    .min_operands = 2,
    .max_operands = 2,
    .act = switch_verb,
};
