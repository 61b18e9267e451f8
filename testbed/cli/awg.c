#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/suggest.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"

/* Real time. A change has no such limit, since the clock may run at any speed. */
#define TIMEOUT (30 * LB_SECOND)

static void print_rings(const json_t *reply)
{
    size_t index = 0;
    const json_t *one = NULL;
    json_array_foreach (json_object_get(reply, "rings"), index, one) {
        fputs("ring ", stdout);
        for (size_t i = 0; i <= json_array_size(one); i++)
            printf("%s%s", i ? " -> " : " ",
                   json_string_value(json_array_get(one, i % json_array_size(one))));
        putchar('\n');
    }
    json_array_foreach (json_object_get(reply, "hosts"), index, one) {
        printf("%-5s %s", lb_json_text(one, "name"), lb_json_text(one, "state"));
        if (json_is_string(json_object_get(one, "next")))
            printf(", on wavelength %lld to %s", lb_json_integer(one, "wavelength"),
                   lb_json_text(one, "next"));
        putchar('\n');
    }
}

/* A slash ends a ring. Where commas join the hosts, so does a space that has no comma beside it. */
static json_t *read_rings(const char *const *words, size_t count)
{
    bool commas = false;
    for (size_t i = 0; i < count; i++)
        commas |= strchr(words[i], ',') != NULL;
    json_t *rings = json_array();
    json_t *ring = NULL;
    for (size_t i = 0; i < count; i++) {
        if (commas && i > 0 && *words[i - 1] && strchr(words[i - 1], '\0')[-1] != ',' &&
            *words[i] != ',')
            ring = NULL;
        for (const char *at = words[i]; *at;) {
            size_t length = strcspn(at, ", /");
            if (length && !ring)
                json_array_append_new(rings, ring = json_array());
            if (length)
                json_array_append_new(
                    ring, json_string(LB_SHOWN(lb_path_of("%.*s", (int)length, at).text)));
            ring = at[length] == '/' ? NULL : ring;
            at += length + (at[length] != '\0');
        }
    }
    return rings;
}

static json_t *make_request(const char *const *words, size_t count, lb_error *error)
{
    const char *action = count ? words[0] : "show";
    if (count <= 1 && (strcmp(action, "show") == 0 || strcmp(action, "list") == 0))
        return json_pack("{ss}", "op", "awg");
    if (count == 2 && strcmp(action, "leave") == 0)
        return json_pack("{ss ss}", "op", "awg-leave", "host", LB_SHOWN(words[1]));
    if ((count == 2 || count == 3) && strcmp(action, "join") == 0)
        return json_pack("{ss ss ss?}", "op", "awg-join", "host", LB_SHOWN(words[1]), "after",
                         count == 3 ? LB_SHOWN(words[2]) : NULL);
    json_t *rings =
        count > 1 && strcmp(action, "tune") == 0 ? read_rings(words + 1, count - 1) : NULL;
    if (json_array_size(rings) > 0)
        return json_pack("{ss so}", "op", "awg-tune", "rings", rings);
    json_decref(rings);
    lb_bad_input(
        error,
        "awg takes nothing, `tune HOST... [/ HOST...]`, `leave HOST` or `join HOST [AFTER]`");
    return NULL;
}

static bool awg(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    json_t *request = make_request(arguments->operands, arguments->operand_count, error);
    if (!request)
        return false;
    lb_cluster cluster;
    json_t *reply = NULL;
    lb_time patience = arguments->operand_count > 1 ? LB_NEVER / 2 : TIMEOUT;
    if (lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error))
        reply = lb_cluster_control(&cluster, json_incref(request), patience, error);
    lb_cluster_close(&cluster);
    json_decref(request);
    if (reply)
        (arguments->options[LB_OPTION_JSON] ? lb_print_json : print_rings)(reply);
    json_decref(reply);
    return reply;
}

const lb_verb lb_verb_awg = {
    .name = "awg",
    .usage = "[tune HOST... [/ HOST...] | leave HOST | join HOST [AFTER]] [OPTIONS]",
    .summary = "Show the rings on the AWG, or tune the hosts' lasers to others",
    .example = "lambdabed awg tune h0 h2 / h1 h3",
    .options = LB_TAKES(NAME) | LB_TAKES(JSON),
    .most_operands = LB_MAX_OPERANDS,
    .act = awg,
};
