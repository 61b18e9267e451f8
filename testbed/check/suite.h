/* The results of checking one topology, for people and for CI. As JSON:
 *   {"name", "cases": [{"group", "name", "outcome": "passed" | "failed" | "skipped", "expected",
 *                       "observed", "seconds"}]}
 * For a skipped case, "observed" says why. */
#pragma once

#include <jansson.h>

#include "common/clock.h"
#include "common/error.h"

typedef enum {
    LB_PASSED,
    LB_FAILED,
    LB_SKIPPED,
} lb_outcome;

typedef struct {
    json_t *json;
    bool quiet;        /* or it prints as it goes */
    const char *group; /* of the cases to come */
    size_t counts[3];  /* in that group, by outcome */
    size_t failures;
    lb_time since;
} lb_suite;

lb_suite lb_suite_begin(const char *name, bool quiet);

/* Ends the group before. NULL begins no other. */
void lb_suite_group(lb_suite *suite, const char *group);

void lb_suite_add(lb_suite *suite, lb_outcome outcome, const char *name, const char *expected,
                   const char *observed, ...) LB_PRINTF(5, 6);

static inline lb_outcome lb_outcome_of(bool holds)
{
    return holds ? LB_PASSED : LB_FAILED;
}

/* Notes whether a number is in a range of topologies/model/scenario.h. `format` words such numbers.
 */
typedef struct {
    char text[40];
} lb_quantity;
void lb_suite_compare(lb_suite *suite, const char *name, const json_t *range, double number,
                      lb_quantity (*format)(double));
lb_quantity lb_rounded_rate(double rate), lb_rounded_time(double seconds),
    lb_rounded_bytes(double bytes);

/* JUnit's XML for an array of suites' JSON. */
void lb_suites_junit(FILE *out, const json_t *suites);
