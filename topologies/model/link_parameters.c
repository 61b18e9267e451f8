#include "topologies/model/link_parameters.h"

#include <stdio.h>
#include <string.h>

#include "common/suggest.h"
#include "common/units.h"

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

bool lb_link_parameters_set(lb_link_parameters *wire, const char *key, const char *text,
                            lb_error *error)
{
    if (strcmp(key, "rate") == 0)
        return lb_parse_rate(text, &wire->rate, error);
    if (strcmp(key, "delay") == 0)
        return read_delay(text, &wire->delay, error);
    if (strcmp(key, "jitter") == 0)
        return read_delay(text, &wire->jitter, error);
    if (strcmp(key, "loss") == 0)
        return lb_parse_percentage(text, &wire->loss, error);
    if (strcmp(key, "queue") == 0)
        return read_queue(text, &wire->queue, error);
    return lb_bad_input(error, "a link has no setting '%s'", LB_SHOWN(key));
}

bool lb_link_parameters_check(const lb_link_parameters *wire, uint32_t mtu, lb_error *error)
{
    if (wire->jitter > wire->delay)
        return lb_bad_input(error,
                            "a jitter of %s is more than the delay of %s, and no packet arrives "
                            "before it is sent; raise the delay or lower the jitter",
                            lb_format_duration(wire->jitter).text,
                            lb_format_duration(wire->delay).text);
    if (wire->queue && wire->rate == LB_RATE_UNLIMITED)
        return lb_bad_input(error, "nothing queues at an unlimited rate; give a rate, or no queue");
    if (wire->queue && wire->queue < mtu + LB_ETHERNET_HEADER)
        return lb_bad_input(error, "a queue of %s holds no full frame; make it at least %u B",
                            lb_format_bytes(wire->queue).text, mtu + LB_ETHERNET_HEADER);
    return true;
}

uint64_t lb_link_parameters_queue(const lb_link_parameters *wire)
{
    return wire->queue ? wire->queue : LB_DEFAULT_QUEUE;
}

json_t *lb_link_parameters_add_json(const lb_link_parameters *wire, json_t *object)
{
    bool shaped = wire->rate != LB_RATE_UNLIMITED;
    json_object_update_new(
        object,
        json_pack("{so sf sf sf so}", "rate",
                  shaped ? json_integer((json_int_t)wire->rate) : json_null(), "delay_seconds",
                  (double)wire->delay / LB_SECOND, "jitter_seconds",
                  (double)wire->jitter / LB_SECOND, "loss", wire->loss, "queue",
                  shaped ? json_integer((json_int_t)lb_link_parameters_queue(wire)) : json_null()));
    return object;
}

static void add_part(lb_link_parameters_text *words, bool present, const char *name,
                     const char *value)
{
    size_t used = strlen(words->text);
    if (present)
        snprintf(words->text + used, sizeof words->text - used, ", %s %s", name, value);
}

lb_link_parameters_text lb_link_parameters_describe(const lb_link_parameters *wire)
{
    lb_link_parameters_text words;
    char loss[24];
    snprintf(words.text, sizeof words.text, "%s", lb_format_rate(wire->rate).text);
    snprintf(loss, sizeof loss, "%.9g%%", 100 * wire->loss);
    add_part(&words, wire->delay, "delay", lb_format_duration(wire->delay).text);
    add_part(&words, wire->jitter, "jitter", lb_format_duration(wire->jitter).text);
    add_part(&words, wire->loss > 0, "loss", loss);
    add_part(&words, wire->queue, "queue", lb_format_bytes(wire->queue).text);
    return words;
}
