/* Whether a run's times can be trusted, and why not. docs/fidelity.md gives the reasoning. A
 * verdict starts as ok and can only get worse, so the checks are independent of each other. No I/O.
 */
#pragma once

#include "common/record.h"
#include "common/strv.h"
#include "testbed/report/evidence.h"

/* From best to worst. */
typedef enum {
    LB_VERDICT_OK,
    LB_VERDICT_DEGRADED,  /* Something has distorted the times. */
    LB_VERDICT_UNCHECKED, /* Some of the evidence is missing. */
    LB_VERDICT_FAILED,    /* The run did not do its work. */
} lb_verdict;

extern const char *const lb_verdict_names[];

typedef struct {
    lb_verdict verdict;
    lb_strv reasons;
} lb_fidelity;

extern const lb_record_type lb_fidelity_type;

/* Adds a reason unless the list has it, since a script may fail in one way a thousand times. */
void lb_reasons_add(lb_strv *reasons, const char *format, ...) LB_PRINTF(2, 3);

/* Adds the reason likewise, and makes the verdict at least that bad. */
void lb_fidelity_lower(lb_fidelity *fidelity, lb_verdict verdict, const char *format, ...)
    LB_PRINTF(3, 4);

/* Degrades the verdict for each distortion that the evidence at a run's two ends shows. */
void lb_evidence_judge(const lb_evidence *before, const lb_evidence *after, lb_fidelity *fidelity);
