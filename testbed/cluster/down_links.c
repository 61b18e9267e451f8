#include "testbed/cluster/down_links.h"

#include <string.h>
#include <sys/param.h>

#include "common/log.h"

#define MAX_LISTED_LINKS 16

bool lb_links_contain(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (strcmp(json_string_value(json_array_get(names, i)), name) == 0)
            return true;
    return false;
}

static bool is_reported_down(const lb_network_status *network, const char *name)
{
    for (size_t i = 0; i < network->down_link_count; i++)
        if (strcmp(network->down_links[i], name) == 0)
            return true;
    return false;
}

json_t *lb_down_links(const lb_cluster *cluster, const lb_network_status *network)
{
    lb_error ignored; /* A cluster has no links before they are built, or once it has gone. */
    lb_init_request request = {.operation = LB_INIT_LINK};
    lb_init_reply reply;
    lb_init_link_states states = {0};
    if (lb_init_call(cluster->socket, &request, &reply, NULL, &ignored))
        lb_init_link_states_decode(&reply.links, &states, &ignored);
    json_t *names = json_array();
    for (size_t i = 0; i < states.count; i++)
        if (!states.links[i].up || is_reported_down(network, states.links[i].name))
            json_array_append_new(names, json_string(states.links[i].name));
    lb_record_clear(&lb_init_link_states_type, &states);
    lb_init_reply_clear(LB_INIT_LINK, &reply);
    return names;
}

json_t *lb_down_links_now(const lb_cluster *cluster)
{
    lb_network_status network = lb_network_status_fetch(cluster);
    json_t *names = lb_down_links(cluster, &network);
    lb_network_status_clear(&network);
    return names;
}

json_t *lb_links_select(const json_t *names, const json_t *others, bool inside)
{
    json_t *selected = json_array();
    size_t index = 0;
    json_t *name = NULL;
    json_array_foreach (names, index, name)
        if (lb_links_contain(others, json_string_value(name)) == inside)
            json_array_append(selected, name);
    return selected;
}

lb_text lb_down_links_text(const json_t *names)
{
    size_t count = json_array_size(names);
    lb_text sentence = {""};
    FILE *out = fmemopen(sentence.text, sizeof sentence.text, "w");
    if (!out)
        return sentence;
    fputs(count == 1 ? "link " : "links ", out);
    for (size_t i = 0; i < MIN(count, MAX_LISTED_LINKS); i++)
        fprintf(out, "%s%s", i ? ", " : "", json_string_value(json_array_get(names, i)));
    if (count > MAX_LISTED_LINKS)
        fprintf(out, " and %zu more", count - MAX_LISTED_LINKS);
    fputs(count == 1 ? " is down" : " are down", out);
    fclose(out);
    return sentence;
}

void lb_down_links_announce(const lb_cluster *cluster)
{
    json_t *names = lb_down_links_now(cluster);
    if (json_array_size(names) > 0)
        lb_log("%s, which may be the cause. "
               "`lambdabed explain SRC DST` shows whether a path is cut",
               lb_down_links_text(names).text);
    json_decref(names);
}
