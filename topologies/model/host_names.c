#include "topologies/model/host_names.h"

#include "common/memory.h"
#include "topologies/model/yaml/keys.h"

bool lb_host_name_read(const lb_topology *topology, const char *key, const lb_value *value,
                       uint32_t *host, lb_error *error)
{
    return lb_key_expect(&(lb_key){key, .example = "h0"}, value, LB_VALUE_TEXT, error) &&
           (lb_topology_host(topology, value->text, host, error) ||
            lb_bad_input_at(error, value, "%s: %s", key, error->text));
}

bool lb_host_names_read(const lb_topology *topology, const char *key, const lb_value *value,
                        lb_node_list *list, lb_error *error)
{
    if (!lb_key_expect(&(lb_key){key, .example = "[h0, h1]"}, value, LB_VALUE_LIST, error))
        return false;
    *list = (lb_node_list){lb_calloc(value->count, sizeof(uint32_t)), value->count};
    for (size_t i = 0; i < value->count; i++)
        if (!lb_host_name_read(topology, key, value->items[i], &list->nodes[i], error))
            return false;
    return true;
}
