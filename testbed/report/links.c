#include "testbed/report/links.h"

#include <string.h>

#include "common/files.h"
#include "common/memory.h"

static json_t *direction(const json_t *link, size_t which)
{
    return json_array_get(json_object_get(link, "directions"), which);
}

static void add_to(json_t *object, const char *key, long long amount)
{
    json_object_set_new(object, key, json_integer(lb_json_integer(object, key) + amount));
}

static bool subtract(json_t *counters, const json_t *earlier, const char *key)
{
    add_to(counters, key, -lb_json_integer(earlier, key));
    return lb_json_integer(counters, key) >= 0;
}

bool lb_links_subtract(json_t *links, const json_t *earlier, lb_error *error)
{
    static const char *const keys[] = {"bytes", "packets", "drops", "emulator_drops"};
    for (size_t i = 0; i < json_array_size(links); i++) {
        json_t *link = json_array_get(links, i);
        const json_t *before = json_array_get(earlier, i);
        bool forward = subtract(link, before, "bytes");
        for (size_t way = 0; way < 2; way++)
            for (size_t k = 0; k < LB_COUNT(keys); k++)
                forward =
                    forward && subtract(direction(link, way), direction(before, way), keys[k]);
        if (!forward)
            return lb_fail(error, "a counter of link %s has gone backwards",
                           lb_json_text(link, "name"));
    }
    return true;
}

long long lb_links_bytes(const json_t *links, const char *kind)
{
    long long bytes = 0;
    for (size_t i = 0; i < json_array_size(links); i++)
        if (strcmp(lb_json_text(json_array_get(links, i), "kind"), kind) == 0)
            bytes += lb_json_integer(json_array_get(links, i), "bytes");
    return bytes;
}
