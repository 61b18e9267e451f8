#include "testbed/report/evidence.h"

#include "common/record.h"

// clang-format off
static const lb_record_type evidence_type = LB_RECORD_TYPE(lb_evidence,
    LB_FIELD(lb_evidence, last_escape, .is_bytes = true),
    LB_FIELD(lb_evidence, now),
    LB_FIELD(lb_evidence, real_now),
    LB_FIELD(lb_evidence, escapes),
    LB_FIELD(lb_evidence, real_timeouts),
    LB_FIELD(lb_evidence, memory_shortages),
    LB_FIELD(lb_evidence, emulator_drops),
    LB_FIELD(lb_evidence, management_packets),
    LB_FIELD(lb_evidence, head_segments));
// clang-format on

json_t *lb_evidence_json(const lb_evidence *evidence)
{
    return lb_record_encode(&evidence_type, evidence);
}

bool lb_evidence_decode(const json_t *json, lb_evidence *evidence, lb_error *error)
{
    return lb_record_decode(&evidence_type, json, evidence, error) ||
           lb_fail(error, "in the cluster's evidence, %s; use the lambdabed that started it",
                   error->text);
}
