#include "topologies/model/link_parameters.h"

#include <stdio.h>
#include <string.h>

#include "common/printable.h"
#include "common/units.h"

const char *const lb_link_parameter_names[] = {
    [LB_LINK_RATE] = "rate", [LB_LINK_DELAY] = "delay", [LB_LINK_JITTER] = "jitter",
    [LB_LINK_LOSS] = "loss", [LB_LINK_QUEUE] = "queue",
};

lb_link_parameter lb_link_parameter_named(const char *key)
{
    lb_link_parameter which = LB_LINK_RATE;
    while (which < LB_LINK_PARAMETER_COUNT && strcmp(key, lb_link_parameter_names[which]) != 0)
        which++;
    return which;
}

lb_link_parameters lb_link_parameters_only(lb_link_parameters parameters, unsigned set)
{
    return (lb_link_parameters){
        .rate = set & 1U << LB_LINK_RATE ? parameters.rate : LB_RATE_UNLIMITED,
        .delay = set & 1U << LB_LINK_DELAY ? parameters.delay : 0,
        .jitter = set & 1U << LB_LINK_JITTER ? parameters.jitter : 0,
        .loss = set & 1U << LB_LINK_LOSS ? parameters.loss : 0,
        .queue = set & 1U << LB_LINK_QUEUE ? parameters.queue : 0,
    };
}

static bool read_delay(const char *text, lb_time *delay, lb_error *error)
{
    return lb_parse_duration(text, delay, error) &&
           (*delay <= LB_MAX_DELAY ||
            lb_bad_input(error, "'%s' is too long; write at most %s", LB_SHOWN(text),
                         lb_format_duration(LB_MAX_DELAY).text));
}

static bool read_queue(const char *text, uint64_t *queue, lb_error *error)
{
    return lb_parse_size(text, queue, error) &&
           ((*queue > 0 && *queue <= LB_MAX_QUEUE) ||
            lb_bad_input(error, "'%s' is out of range; write from one frame to %s", LB_SHOWN(text),
                         lb_format_bytes(LB_MAX_QUEUE).text));
}

bool lb_link_parameters_set(lb_link_parameters *parameters, const char *key, const char *text,
                            lb_error *error)
{
    switch (lb_link_parameter_named(key)) {
    case LB_LINK_RATE:
        return lb_parse_rate(text, &parameters->rate, error);
    case LB_LINK_DELAY:
        return read_delay(text, &parameters->delay, error);
    case LB_LINK_JITTER:
        return read_delay(text, &parameters->jitter, error);
    case LB_LINK_LOSS:
        return lb_parse_percentage(text, &parameters->loss, error);
    case LB_LINK_QUEUE:
        return read_queue(text, &parameters->queue, error);
    default:
        return lb_bad_input(error, "a link has no setting '%s'", LB_SHOWN(key));
    }
}

bool lb_link_parameters_check(const lb_link_parameters *parameters, uint32_t mtu, lb_error *error)
{
    if (parameters->jitter > parameters->delay)
        return lb_bad_input(error,
                            "a jitter of %s is more than the delay of %s, and no packet arrives "
                            "before it is sent; raise the delay or lower the jitter",
                            lb_format_duration(parameters->jitter).text,
                            lb_format_duration(parameters->delay).text);
    if (parameters->queue && parameters->rate == LB_RATE_UNLIMITED)
        return lb_bad_input(error, "nothing queues at an unlimited rate; give a rate, or no queue");
    if (parameters->queue && parameters->queue < mtu + LB_ETHERNET_HEADER)
        return lb_bad_input(error, "a queue of %s holds no full frame; make it at least %u B",
                            lb_format_bytes(parameters->queue).text, mtu + LB_ETHERNET_HEADER);
    return true;
}

bool lb_link_parameters_equal(const lb_link_parameters *a, const lb_link_parameters *b)
{
    return a->rate == b->rate && a->delay == b->delay && a->jitter == b->jitter &&
           a->loss == b->loss && lb_link_parameters_queue(a) == lb_link_parameters_queue(b);
}

uint64_t lb_link_parameters_queue(const lb_link_parameters *parameters)
{
    return parameters->queue ? parameters->queue : LB_DEFAULT_QUEUE;
}

json_t *lb_link_parameters_add_json(const lb_link_parameters *parameters, json_t *object)
{
    bool shaped = parameters->rate != LB_RATE_UNLIMITED;
    json_object_update_new(
        object, json_pack("{so sf sf sf so}", "rate",
                          shaped ? json_integer((json_int_t)parameters->rate) : json_null(),
                          "delay_seconds", (double)parameters->delay / LB_SECOND, "jitter_seconds",
                          (double)parameters->jitter / LB_SECOND, "loss", parameters->loss, "queue",
                          shaped ? json_integer((json_int_t)lb_link_parameters_queue(parameters))
                                 : json_null()));
    return object;
}

json_t *lb_link_directions_add_json(const lb_link_parameters *there, const lb_link_parameters *back,
                                    json_t *object)
{
    lb_link_parameters_add_json(there, object);
    if (!lb_link_parameters_equal(there, back))
        json_object_set_new(object, "back", lb_link_parameters_add_json(back, json_object()));
    return object;
}

static void add_part(lb_link_parameters_text *description, bool present, const char *name,
                     const char *value)
{
    size_t used = strlen(description->text);
    if (present)
        snprintf(description->text + used, sizeof description->text - used, ", %s %s", name, value);
}

lb_link_parameters_text lb_link_parameters_describe(const lb_link_parameters *parameters)
{
    lb_link_parameters_text description;
    char loss[24];
    snprintf(description.text, sizeof description.text, "%s",
             lb_format_rate(parameters->rate).text);
    snprintf(loss, sizeof loss, "%.9g%%", 100 * parameters->loss);
    add_part(&description, parameters->delay, "delay", lb_format_duration(parameters->delay).text);
    add_part(&description, parameters->jitter, "jitter",
             lb_format_duration(parameters->jitter).text);
    add_part(&description, parameters->loss > 0, "loss", loss);
    add_part(&description, parameters->queue, "queue", lb_format_bytes(parameters->queue).text);
    return description;
}

lb_link_parameters_text lb_link_parameters_describe_both(const lb_link_parameters *there,
                                                         const lb_link_parameters *back)
{
    lb_link_parameters_text both = lb_link_parameters_describe(there);
    size_t used = strlen(both.text);
    if (!lb_link_parameters_equal(there, back))
        snprintf(both.text + used, sizeof both.text - used, "; back %.120s",
                 lb_link_parameters_describe(back).text);
    return both;
}
