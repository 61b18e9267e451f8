#include "testbed/report/evidence.h"

#include <stdlib.h>

#include "common/memory.h"
#include "common/strv.h"

#define FIELD(name)                                                                                \
    {                                                                                              \
#name, offsetof(lb_evidence, name)                                                         \
    }

static const struct {
    const char *key;
    size_t offset;
} counts[] = {FIELD(now),
              FIELD(real_now),
              FIELD(escapes),
              FIELD(real_timeouts),
              FIELD(memory_shortages),
              FIELD(emulator_drops),
              FIELD(management_packets),
              FIELD(head_segments)};

_Static_assert(LB_COUNT(counts) * sizeof(long long) == offsetof(lb_evidence, last_escape),
               "every count is in the table");

json_t *lb_evidence_json(const lb_evidence *evidence)
{
    json_t *json = json_pack("{so}", "last_escape", lb_bytes_to_json(evidence->last_escape));
    for (size_t i = 0; i < LB_COUNT(counts); i++)
        json_object_set_new(
            json, counts[i].key,
            json_integer(*(const long long *)((const char *)evidence + counts[i].offset)));
    return json;
}

static bool lacks(const char *key, lb_error *error)
{
    return lb_fail(error, "the cluster's evidence lacks '%s'; use the lambdabed that started it",
                   key);
}

bool lb_evidence_decode(const json_t *json, lb_evidence *evidence, lb_error *error)
{
    for (size_t i = 0; i < LB_COUNT(counts); i++) {
        const json_t *value = json_object_get(json, counts[i].key);
        if (!json_is_integer(value))
            return lacks(counts[i].key, error);
        *(long long *)((char *)evidence + counts[i].offset) = json_integer_value(value);
    }
    if (!json_is_string(json_object_get(json, "last_escape")))
        return lacks("last_escape", error);
    char *text = lb_bytes_from_json(json_object_get(json, "last_escape"));
    snprintf(evidence->last_escape, sizeof evidence->last_escape, "%s", text);
    free(text);
    return true;
}
