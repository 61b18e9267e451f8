#include "testbed/report/links.h"

#include <string.h>

// clang-format off
static const lb_record_type direction_type = LB_RECORD_TYPE(lb_reported_direction,
    LB_FIELD(lb_reported_direction, from),
    LB_FIELD(lb_reported_direction, to),
    LB_FIELD(lb_reported_direction, bytes),
    LB_FIELD(lb_reported_direction, packets),
    LB_FIELD(lb_reported_direction, drops),
    LB_FIELD(lb_reported_direction, emulator_drops));

const lb_record_type lb_reported_link_type = LB_RECORD_TYPE(lb_reported_link,
    LB_FIELD(lb_reported_link, name),
    LB_FIELD(lb_reported_link, kind),
    LB_FIELD(lb_reported_link, bytes),
    LB_LIST_FIELD(lb_reported_link, directions, direction_count, .type = &direction_type));

static const lb_record_type list_type = LB_RECORD_TYPE(lb_reported_links,
    LB_LIST_FIELD(lb_reported_links, items, count, .key = "links", .type = &lb_reported_link_type));
// clang-format on

bool lb_reported_links_decode(const json_t *array, lb_reported_links *links, lb_error *error)
{
    *links = (lb_reported_links){0};
    json_t *json = json_pack("{sO?}", "links", array);
    bool ok = lb_record_decode(&list_type, json, links, error);
    json_decref(json);
    return ok;
}

lb_reported_links lb_reported_links_copy(const lb_reported_links *links)
{
    lb_reported_links copy = {0};
    json_t *json = lb_record_encode(&list_type, links);
    lb_record_decode(&list_type, json, &copy, &(lb_error){0});
    json_decref(json);
    return copy;
}

void lb_reported_links_clear(lb_reported_links *links)
{
    lb_record_clear(&list_type, links);
}

static bool subtract_count(int64_t *count, int64_t earlier)
{
    *count -= earlier;
    return *count >= 0;
}

static bool subtract_link(lb_reported_link *link, const lb_reported_link *earlier)
{
    bool ok = link->direction_count == earlier->direction_count &&
              subtract_count(&link->bytes, earlier->bytes);
    for (size_t i = 0; i < link->direction_count && ok; i++) {
        lb_reported_direction *now = &link->directions[i];
        const lb_reported_direction *then = &earlier->directions[i];
        ok = subtract_count(&now->bytes, then->bytes) &&
             subtract_count(&now->packets, then->packets) &&
             subtract_count(&now->drops, then->drops) &&
             subtract_count(&now->emulator_drops, then->emulator_drops);
    }
    return ok;
}

bool lb_reported_links_subtract(lb_reported_links *links, const lb_reported_links *earlier,
                                lb_error *error)
{
    if (links->count != earlier->count)
        return lb_fail(error, "the cluster had %zu links and now has %zu", earlier->count,
                       links->count);
    for (size_t i = 0; i < links->count; i++)
        if (!subtract_link(&links->items[i], &earlier->items[i]))
            return lb_fail(error, "a counter of link %s has gone backwards", links->items[i].name);
    return true;
}

int64_t lb_reported_links_bytes(const lb_reported_links *links, const char *kind)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < links->count; i++)
        if (strcmp(links->items[i].kind, kind) == 0)
            bytes += links->items[i].bytes;
    return bytes;
}
