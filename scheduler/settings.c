#include "scheduler/settings.h"

#include <strings.h>

#include "common/printable.h"
#include "common/units.h"

const char *const lb_gang_policy_names[] = {
    [LB_POLICY_GANG] = "gang", [LB_POLICY_FCFS] = "fcfs", NULL};

const lb_record_type lb_gang_settings_type = LB_RECORD_TYPE(
    lb_gang_settings, LB_FIELD(lb_gang_settings, policy, .names = lb_gang_policy_names),
    LB_FIELD(lb_gang_settings, quantum));

const char *lb_policy_name(lb_policy policy)
{
    return lb_gang_policy_names[policy];
}

bool lb_gang_settings_parse(const char *policy, const char *quantum, lb_gang_settings *settings,
                            lb_error *error)
{
    if (policy)
        settings->policy = strcasecmp(policy, "fcfs") == 0 ? LB_POLICY_FCFS : LB_POLICY_GANG;
    if (policy && strcasecmp(policy, lb_policy_name(settings->policy)) != 0)
        return lb_bad_input(error, "--policy: '%s' is none; choose gang or fcfs", LB_SHOWN(policy));
    if (quantum && !lb_parse_duration(quantum, &settings->quantum, error))
        return lb_bad_input(error, "--quantum: %s", error->text);
    return (settings->quantum >= LB_MIN_QUANTUM && settings->quantum <= LB_MAX_QUANTUM) ||
           lb_bad_input(error, "--quantum must be from 1 ms to 1 h");
}
