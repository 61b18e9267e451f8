/* The results of checking one topology. A suite is a list of cases in named groups, and prints them
 * for people as they come. docs/check.md describes its JSON. */
#pragma once

#include "common/record.h"
#include "common/units.h"
#include "topologies/model/expectations.h"

typedef enum {
    LB_PASSED,
    LB_FAILED,
    LB_SKIPPED,
    LB_CASE_OUTCOMES
} lb_case_outcome;

/* Its texts are printable UTF-8, and may have several lines. */
typedef struct {
    char *group, *name;
    lb_case_outcome outcome;
    char *expected;
    char *observed; /* for a skipped case, the reason */
    double seconds; /* of real time since the case before */
} lb_suite_case;

typedef struct {
    char *name;
    lb_suite_case *cases;
    size_t case_count;
    size_t failures;

    bool quiet;                      /* it prints nothing */
    const char *group;               /* of the cases to come */
    size_t counts[LB_CASE_OUTCOMES]; /* in that group */
    lb_time last_case;
} lb_suite;

/* For encoding a suite, and for freeing it. */
extern const lb_record_type lb_suite_type;

lb_suite lb_suite_begin(const char *name, bool quiet);

/* Ends the current group, and begins another unless that is NULL. */
void lb_suite_group(lb_suite *suite, const char *group);

void lb_suite_add(lb_suite *suite, lb_case_outcome outcome, const char *name, const char *expected,
                  const char *observed, ...) LB_PRINTF(5, 6);

static inline lb_case_outcome lb_passed_if(bool holds)
{
    return holds ? LB_PASSED : LB_FAILED;
}

/* Adds a case that passes if the number is in the range. `format` is one of the three below. */
void lb_suite_compare(lb_suite *suite, const char *name, lb_value_range range, double number,
                      lb_quantity (*format)(double));

lb_quantity lb_rounded_rate(double rate);
lb_quantity lb_rounded_time(double seconds);
lb_quantity lb_rounded_bytes(double bytes);
