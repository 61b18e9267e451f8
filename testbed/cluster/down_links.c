#include "testbed/cluster/down_links.h"

#include <string.h>
#include <sys/param.h>

#include "common/ipc/fd_message.h"
#include "common/log.h"

#define CONTROLLER_TIMEOUT (5 * LB_SECOND)
#define MAX_LISTED_LINKS 16

static bool has_name(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (strcmp(json_string_value(json_array_get(names, i)), name) == 0)
            return true;
    return false;
}

json_t *lb_down_links(const lb_cluster *cluster, const json_t *control)
{
    json_t *names = json_array();
    lb_error ignored; /* A cluster has no links before they are built, or once it has gone. */
    json_t *reply =
        lb_fd_message_call(cluster->socket, json_pack("{ss}", "op", "link"), NULL, &ignored);
    size_t index = 0;
    const json_t *link = NULL;
    json_array_foreach (json_object_get(reply, "links"), index, link)
        if (json_is_false(json_object_get(link, "up")) ||
            has_name(json_object_get(control, "down_links"), lb_json_text(link, "name")))
            json_array_append(names, json_object_get(link, "name"));
    json_decref(reply);
    return names;
}

json_t *lb_down_links_now(const lb_cluster *cluster)
{
    lb_error ignored; /* Init's answer is then all that there is. */
    json_t *control = lb_cluster_control(cluster, json_pack("{ss}", "op", "status"),
                                         CONTROLLER_TIMEOUT, &ignored);
    json_t *names = lb_down_links(cluster, control);
    json_decref(control);
    return names;
}

json_t *lb_links_select(const json_t *names, const json_t *others, bool inside)
{
    json_t *selected = json_array();
    size_t index = 0;
    json_t *name = NULL;
    json_array_foreach (names, index, name)
        if (has_name(others, json_string_value(name)) == inside)
            json_array_append(selected, name);
    return selected;
}

lb_path lb_down_links_text(const json_t *names)
{
    size_t count = json_array_size(names);
    lb_path list = {""};
    for (size_t i = 0; i < MIN(count, MAX_LISTED_LINKS); i++)
        list = lb_path_of("%s%s%s", list.text, i ? ", " : "",
                          json_string_value(json_array_get(names, i)));
    if (count > MAX_LISTED_LINKS)
        list = lb_path_of("%s and %zu more", list.text, count - MAX_LISTED_LINKS);
    return count == 1 ? lb_path_of("link %s is down", list.text)
                      : lb_path_of("links %s are down", list.text);
}

void lb_down_links_announce(const lb_cluster *cluster)
{
    json_t *names = lb_down_links_now(cluster);
    if (json_array_size(names) > 0)
        lb_log("%s, which may be the cause: the packet network's routes do not go around a link. "
               "`lambdabed explain SRC DST` shows whether a path is cut",
               lb_down_links_text(names).text);
    json_decref(names);
}
