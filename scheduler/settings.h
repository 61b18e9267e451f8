/* The gang scheduler's settings, as `run`, `up` and `scheduler` take them. */
#pragma once

#include "common/clock.h"
#include "common/record.h"

#define LB_DEFAULT_QUANTUM (100 * LB_MILLISECOND)
#define LB_MIN_QUANTUM LB_MILLISECOND
#define LB_MAX_QUANTUM (3600 * LB_SECOND)

typedef enum {
    LB_POLICY_GANG,
    LB_POLICY_FCFS
} lb_policy;

typedef struct {
    lb_policy policy;
    lb_time quantum; /* the length of a time slice */
} lb_gang_settings;

extern const char *const lb_gang_policy_names[];
extern const lb_record_type lb_gang_settings_type;

const char *lb_policy_name(lb_policy policy);

/* Each text may be NULL, and then changes nothing. */
bool lb_gang_settings_parse(const char *policy, const char *quantum, lb_gang_settings *settings,
                            lb_error *error);
