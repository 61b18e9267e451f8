#include "testbed/verdict.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/memory.h"
#include "testbed/calibration.h"
#include "testbed/files.h"
#include "testbed/init/strain.h"
#include "testbed/words.h"
#include "topologies/topology.h"

#define TOLERATED 0.10    /* of the run's time */
#define AIMED_AT 0.04     /* by the dilation to try */
#define WORTH_NAMING 0.25 /* of all the time lost */
#define LEAST_PHASE 0.05  /* of the run's time, that the network's lag is set against */
#define UNSEEN 1.5   /* The network loses more than is seen, as where acknowledgements are late. */
#define BUSY_CORES 2 /* that a message depends on */
#define STRAY_PACKETS 3 /* on their way while the counters were read */

static double growth(const lb_run_facts *run, const char *key)
{
    return json_number_value(json_object_get(run->after, key)) -
           json_number_value(json_object_get(run->before, key));
}

/* Real seconds that the times of interest cover: starting and ending an MPI job is not timed,
 * nor are other jobs' turns. */
static double span_of(const lb_run_facts *run)
{
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(run->jobs); i++) {
        const json_t *job = json_array_get(run->jobs, i);
        const json_t *first = json_array_get(json_object_get(job, "ranks"), 0);
        seconds += MAX(lb_json_number(job, "seconds") * run->dilation -
                           lb_json_number(first, "paused_wall_seconds"),
                       0);
    }
    return seconds > 0 ? MIN(seconds, run->wall_seconds) : run->wall_seconds;
}

/* Undilated, a rank that polls also waits whenever a switch daemon takes its core. That has been
 * judged with the switches. */
static double job_lateness(const lb_run_facts *run, const json_t *ranks)
{
    lb_delays delays = {0};
    for (size_t i = 0; i < json_array_size(ranks); i++)
        lb_delays_add(&delays, json_number_value(json_object_get(json_array_get(ranks, i),
                                                                 "held_up_wall_seconds")));
    if (run->dilation == 1)
        delays.sum = MAX(delays.sum - growth(run, "switch_busy_seconds"), 0);
    return lb_delays_effect(delays);
}

static double host_lateness(const json_t *evidence, size_t host)
{
    return json_number_value(json_array_get(json_object_get(evidence, "late_seconds"), host));
}

static double lateness(const lb_run_facts *run)
{
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(run->jobs); i++)
        seconds += job_lateness(run, json_object_get(json_array_get(run->jobs, i), "ranks"));
    if (seconds > 0)
        return seconds;
    lb_delays hosts = {0};
    for (size_t i = 0; i < json_array_size(json_object_get(run->after, "late_seconds")); i++)
        lb_delays_add(&hosts, host_lateness(run->after, i) - host_lateness(run->before, i));
    return lb_delays_effect(hosts);
}

static void add_reason(json_t *reasons, lb_path reason)
{
    json_array_append_new(reasons, lb_bytes_to_json(reason.text));
}

/* A program may well time its communication alone, so time that links stood idle for good reasons
 * must not water their lag down. */
static double network_span(const lb_run_facts *run, double span)
{
    double active = growth(run, "sending_seconds") + growth(run, "switch_lag_seconds") +
                    growth(run, "shaper_lag_seconds") + growth(run, "board_lag_seconds");
    return MIN(MAX(active, LEAST_PHASE * span), span);
}

/* Returns the share of the run that was lost. */
static double judge_time(const lb_run_facts *run, json_t *evidence, json_t *reasons)
{
    double span = span_of(run);
    const struct {
        const char *key, *words;
        double share;
    } causes[] = {
        {"programs",
         run->dilation == 1 ? "ranks waited for a core" : "programs missed their deadlines",
         lateness(run) / span},
        {"switches", "switches fell behind their links",
         UNSEEN * growth(run, "switch_lag_seconds") / network_span(run, span)},
        {"shapers", "shapers lagged while packets waited",
         UNSEEN * growth(run, "shaper_lag_seconds") / network_span(run, span)},
        {"boards", "the ring fell behind its model",
         growth(run, "board_lag_seconds") / network_span(run, span)},
        /* Its pauses have their length whatever the dilation, while the slack in a link grows. */
        {"hypervisor", "the hypervisor withheld this machine's cores",
         BUSY_CORES * growth(run, "stolen_seconds") / run->wall_seconds / run->dilation},
    };
    double lost = 0;
    for (size_t i = 0; i < LB_COUNT(causes); i++)
        lost += causes[i].share;
    for (size_t i = 0; i < LB_COUNT(causes); i++) {
        double share = MIN(causes[i].share, 1);
        json_object_set_new(evidence, causes[i].key, json_real(share));
        if (lost > TOLERATED && causes[i].share >= WORTH_NAMING * lost)
            add_reason(reasons,
                       lb_path_of("%s for about %.0f%% of the time", causes[i].words, 100 * share));
    }
    return lost;
}

/* No dilation cures these. */
static void judge_use(const lb_run_facts *run, json_t *reasons)
{
    double stray = growth(run, "management_packets") - (double)run->control_packets;
    if (stray > STRAY_PACKETS)
        add_reason(reasons, lb_path_of("%.0f packets went between hosts over the management "
                                       "network, which is not emulated; keep to 10.0.0.0/16",
                                       stray));
    if (growth(run, "escapes") > 0) {
        char *program = lb_bytes_from_json(json_object_get(run->after, "escapee"));
        add_reason(reasons, lb_path_of("%s escaped dilation; run it on a host, linked dynamically, "
                                       "with LD_PRELOAD and LAMBDABED_PAGE kept",
                                       program));
        free(program);
    }
}

json_t *lb_verdict(const lb_run_facts *run)
{
    json_t *reasons = json_array();
    json_t *evidence = json_object();
    double lost = judge_time(run, evidence, reasons);
    if (growth(run, "emulator_drops") > 0)
        add_reason(reasons,
                   lb_path_of("the emulator dropped %.0f packets that no link was meant to",
                              growth(run, "emulator_drops")));
    json_t *cure = json_array_size(reasons) > 0 && run->dilation < LB_MAX_DILATION
                       ? json_real(lb_round_dilation(run->dilation * MAX(lost / AIMED_AT, 2)))
                       : json_null();
    judge_use(run, reasons);
    return json_pack("{ss so so so}", "verdict", json_array_size(reasons) ? "degraded" : "ok",
                     "reasons", reasons, "try_dilation", cure, "time_lost", evidence);
}
