/* A link's parameters: what it does to packets in one direction. Topology files, events
 * and `lambdabed link` all read and check them here. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/clock.h"
#include "common/error.h"

#define LB_RATE_UNLIMITED 0
#define LB_ETHERNET_HEADER 14
#define LB_TCP_ACKNOWLEDGEMENT 66 /* bytes of a frame without data */
#define LB_MAX_DELAY (10 * LB_SECOND)
#define LB_DEFAULT_QUEUE (8 * 1024 * 1024)
#define LB_MAX_QUEUE (1024 * 1024 * 1024)

typedef struct {
    uint64_t rate;  /* bits per second, or LB_RATE_UNLIMITED */
    lb_time delay;  /* after a frame has been sent */
    lb_time jitter; /* the delay varies evenly by up to this much either way */
    double loss;    /* the chance of each packet, from 0 to 1 */
    uint64_t queue; /* bytes that may wait for the rate; 0 for LB_DEFAULT_QUEUE */
} lb_link_parameters;

typedef enum {
    LB_LINK_RATE,
    LB_LINK_DELAY,
    LB_LINK_JITTER,
    LB_LINK_LOSS,
    LB_LINK_QUEUE,
    LB_LINK_PARAMETER_COUNT
} lb_link_parameter;

/* A set of parameters has the bit 1 << parameter for each. */
#define LB_ALL_LINK_PARAMETERS ((1U << LB_LINK_PARAMETER_COUNT) - 1)

/* "rate", "delay", "jitter", "loss" and "queue". */
extern const char *const lb_link_parameter_names[LB_LINK_PARAMETER_COUNT];

/* Gives LB_LINK_PARAMETER_COUNT for any other key. */
lb_link_parameter lb_link_parameter_named(const char *key);

/* The parameters of a set, with the others at their defaults. */
lb_link_parameters lb_link_parameters_only(lb_link_parameters parameters, unsigned set);

/* Reads the value of the parameter that the key names. The caller adds the place. */
bool lb_link_parameters_set(lb_link_parameters *parameters, const char *key, const char *text,
                            lb_error *error);

/* Refuses settings that could not be honoured together. */
bool lb_link_parameters_check(const lb_link_parameters *parameters, uint32_t mtu, lb_error *error);

bool lb_link_parameters_equal(const lb_link_parameters *a, const lb_link_parameters *b);

/* The nanoseconds that a byte takes to leave; 0 if the rate is unlimited. */
static inline double lb_link_byte_time(const lb_link_parameters *parameters)
{
    return parameters->rate == LB_RATE_UNLIMITED ? 0 : 8.0 * LB_SECOND / (double)parameters->rate;
}

/* The queue's size in bytes, with the default filled in. */
uint64_t lb_link_parameters_queue(const lb_link_parameters *parameters);

/* Adds "rate" and "queue" (both null if unlimited), "delay_seconds", "jitter_seconds" and "loss"
 * to an object, and returns it. */
json_t *lb_link_parameters_add_json(const lb_link_parameters *parameters, json_t *object);

/* The same for a link's first direction, and under "back" for its second if that differs. */
json_t *lb_link_directions_add_json(const lb_link_parameters *there, const lb_link_parameters *back,
                                    json_t *object);

/* For people: "100 Mbit/s, delay 5 ms". It leaves defaults out. */
typedef struct {
    char text[256];
} lb_link_parameters_text;
lb_link_parameters_text lb_link_parameters_describe(const lb_link_parameters *parameters);

/* The same for both directions: "100 Mbit/s; back 10 Mbit/s", or only the first if they agree. */
lb_link_parameters_text lb_link_parameters_describe_both(const lb_link_parameters *there,
                                                         const lb_link_parameters *back);
