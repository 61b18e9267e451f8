#include "scheduler/protocol.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/suggest.h"
#include "common/units.h"
#include "scheduler/ranges.h"

const char *lb_policy_name(lb_policy policy)
{
    return policy == LB_POLICY_FCFS ? "fcfs" : "gang";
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

json_t *lb_flight_json(const lb_flight *flight)
{
    return json_pack("[IIIIII]", (json_int_t)flight->sent, (json_int_t)flight->received,
                     (json_int_t)flight->unacknowledged, (json_int_t)flight->unsent,
                     (json_int_t)flight->eager, (json_int_t)flight->round_trip);
}

lb_flight lb_flight_from_json(const json_t *array)
{
    json_int_t values[6];
    for (size_t i = 0; i < LB_COUNT(values); i++)
        values[i] = json_integer_value(json_array_get(array, i));
    return (lb_flight){values[0], values[1], values[2], values[3], values[4], values[5]};
}

void lb_flight_add(lb_flight *sum, const lb_flight *more)
{
    sum->sent += more->sent;
    sum->received += more->received;
    sum->unacknowledged += more->unacknowledged;
    sum->unsent += more->unsent;
    sum->eager += more->eager;
    sum->round_trip = MAX(sum->round_trip, more->round_trip);
}

/* The totals agree before the last acknowledgement has come back.
 * But they never do once one end of a connection has been closed. */
bool lb_flight_has_landed(const lb_flight *sum)
{
    return sum->eager == 0 && (sum->unacknowledged == 0 || sum->sent == sum->received);
}

json_t *lb_gang_message(const char *op, uint32_t job)
{
    return json_pack("{ss sI}", "op", op, "job", (json_int_t)job);
}

json_t *lb_gang_with(json_t *message, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_object_update_new(message, json_vpack_ex(NULL, 0, format, arguments));
    va_end(arguments);
    return message;
}

void lb_waits_print(FILE *out, const json_t *waits)
{
    const char **texts = lb_calloc(json_array_size(waits), sizeof *texts);
    for (size_t rank = 0; rank < json_array_size(waits); rank++)
        texts[rank] = json_string_value(json_array_get(waits, rank));
    lb_ranges_print_groups(out, texts, json_array_size(waits));
    free(texts);
}
