/* `lambdabed awg`: shows the rings on a cluster's AWG, or asks the controller to change them. */
#include <stdlib.h>
#include <string.h>

#include "common/printable.h"
#include "common/record.h"
#include "common/text.h"
#include "testbed/cli/verbs.h"
#include "testbed/cluster/cluster.h"

/* Real time. A change has no such limit, since the clock may run at any speed. */
#define TIMEOUT (30 * LB_SECOND)

typedef struct {
    char *name, *state;
    int wavelength;
    char *next; /* NULL while its laser is off */
} ring_host;

static const lb_record_type host_type = LB_RECORD_TYPE(
    ring_host, LB_FIELD(ring_host, name), LB_FIELD(ring_host, state),
    LB_FIELD(ring_host, wavelength, .nullable = true), LB_FIELD(ring_host, next, .nullable = true));

typedef struct {
    json_t **rings; /* each is an array of names */
    ring_host *hosts;
    size_t ring_count, host_count;
} awg_status;

static const lb_record_type status_type =
    LB_RECORD_TYPE(awg_status, LB_LIST_FIELD(awg_status, rings, ring_count),
                   LB_LIST_FIELD(awg_status, hosts, host_count, .type = &host_type));

static void print_ring(const json_t *names)
{
    fputs("ring  ", stdout);
    for (size_t i = 0; i < json_array_size(names); i++)
        printf("%s -> ", json_string_value(json_array_get(names, i)));
    puts(json_string_value(json_array_get(names, 0)));
}

static bool print_status(const json_t *reply, lb_error *error)
{
    awg_status status = {0};
    if (!lb_record_decode(&status_type, reply, &status, error))
        return lb_fail(error, "cannot read the controller's rings: %s", error->text);
    for (size_t i = 0; i < status.ring_count; i++)
        print_ring(status.rings[i]);
    for (const ring_host *host = status.hosts; host < status.hosts + status.host_count; host++) {
        printf("%-5s %s", host->name, host->state);
        if (host->next)
            printf(", on wavelength %d to %s", host->wavelength, host->next);
        putchar('\n');
    }
    lb_record_clear(&status_type, &status);
    return true;
}

/* A slash ends a ring. Where commas join the hosts, so does a space that has no comma beside it. */
static json_t *read_rings(const char *const *operands, size_t count)
{
    bool commas = false;
    for (size_t i = 0; i < count; i++)
        commas |= strchr(operands[i], ',') != NULL;
    json_t *rings = json_array();
    json_t *ring = NULL;
    for (size_t i = 0; i < count; i++) {
        if (commas && i > 0 && *operands[i - 1] && strchr(operands[i - 1], '\0')[-1] != ',' &&
            *operands[i] != ',')
            ring = NULL;
        for (const char *at = operands[i]; *at;) {
            size_t length = strcspn(at, ", /");
            if (length && !ring)
                json_array_append_new(rings, ring = json_array());
            if (length)
                json_array_append_new(
                    ring, json_string(LB_SHOWN(lb_sprintf("%.*s", (int)length, at).text)));
            ring = at[length] == '/' ? NULL : ring;
            at += length + (at[length] != '\0');
        }
    }
    return rings;
}

static json_t *make_request(const char *const *operands, size_t count, lb_error *error)
{
    const char *action = count ? operands[0] : "show";
    if (count <= 1 && (strcmp(action, "show") == 0 || strcmp(action, "list") == 0))
        return json_pack("{ss}", "op", "awg");
    if (count == 2 && strcmp(action, "leave") == 0)
        return json_pack("{ss ss}", "op", "awg-leave", "host", LB_SHOWN(operands[1]));
    if ((count == 2 || count == 3) && strcmp(action, "join") == 0)
        return json_pack("{ss ss ss?}", "op", "awg-join", "host", LB_SHOWN(operands[1]), "after",
                         count == 3 ? LB_SHOWN(operands[2]) : NULL);
    json_t *rings =
        count > 1 && strcmp(action, "tune") == 0 ? read_rings(operands + 1, count - 1) : NULL;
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
    lb_time timeout = arguments->operand_count > 1 ? LB_NEVER / 2 : TIMEOUT;
    if (lb_cluster_open(&cluster, arguments->options[LB_OPTION_NAME], error))
        reply = lb_cluster_control(&cluster, json_incref(request), timeout, error);
    lb_cluster_close(&cluster);
    json_decref(request);
    if (!reply)
        return false;
    bool printed = true;
    if (arguments->options[LB_OPTION_JSON])
        lb_print_json(reply);
    else
        printed = print_status(reply, error);
    json_decref(reply);
    return printed;
}

const lb_verb lb_verb_awg = {
    .name = "awg",
    .usage = "[tune HOST... [/ HOST...] | leave HOST | join HOST [AFTER]] [OPTIONS]",
    .summary = "Show the rings on the AWG, or tune the hosts' lasers to others",
    .example = "lambdabed awg tune h0 h2 / h1 h3",
    .options = LB_TAKES(NAME) | LB_TAKES(JSON),
    .max_operands = LB_MAX_OPERANDS,
    .act = awg,
};
