/* Measures where one rank's time goes during the timed part of a solver. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool sync; /* communicate between barriers, so that no computation overlaps it */
    double started;
    double seconds; /* set by lb_meter_stop; leaves out `checking` */
    double halo, reduction, barriers, checking;
    uint64_t bytes, messages; /* of halos sent to other ranks */
} lb_meter;

#define LB_METER_SYNC_HELP "communicate between barriers, so that waiting is not counted in it"

/* Collective. Forgets what was measured so far, and starts all ranks together. */
void lb_meter_start(lb_meter *meter);
void lb_meter_stop(lb_meter *meter);

/* Call these before and after a communication. They are collective under `sync`. The second takes
 * what the first gave, and gives the seconds in between. */
double lb_meter_enter(lb_meter *meter);
double lb_meter_leave(lb_meter *meter, double entered);

/* Collective. Adds the greatest time of any rank for each item, and the totals sent.
 * Gives the run's seconds. */
double lb_meter_report(const lb_meter *meter, json_t *result);
