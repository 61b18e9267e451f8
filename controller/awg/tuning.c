#include "controller/awg/tuning.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "controller/optical/state_file.h"

bool lb_awg_tuning_init(lb_awg_tuning *lasers, const lb_topology *topology, const char *state_path,
                        lb_time now, lb_error *error)
{
    *lasers = (lb_awg_tuning){.rings = lb_rings_of(topology),
                              .path = lb_format("%s.rings", state_path),
                              .patient_until = LB_NEVER};
    if (topology->awg.node == LB_NO_NODE || access(lasers->path, F_OK) != 0)
        return true;
    lasers->patient_until = now + LB_BOARDS_TIMEOUT;
    json_t *kept = json_load_file(lasers->path, 0, NULL);
    bool restored = lb_rings_set(&lasers->rings, kept, error);
    json_decref(kept);
    return restored || lb_bad_input(error, "%s: %s; remove the file to start with one ring",
                                    lasers->path, error->text);
}

void lb_awg_tuning_clear(lb_awg_tuning *lasers)
{
    free(lasers->path);
}

bool lb_awg_tuning_want(lb_awg_tuning *lasers, const lb_rings *rings, lb_error *error)
{
    if (!lb_state_replace(lasers->path, lb_rings_wanted_json(rings), "the rings", error))
        return false;
    lasers->rings = *rings;
    lasers->stale = true;
    return true;
}

/* Epochs come from the clock, so that they also grow across restarts. */
void lb_awg_tuning_review(lb_awg_tuning *lasers, lb_time now)
{
    bool all_there = true;
    for (uint32_t host = 0; host < lasers->rings.topology->host_count; host++) {
        bool failed = lasers->boards[host].cut || lasers->boards[host].connections == 0;
        all_there &= lasers->boards[host].connections > 0;
        lasers->stale |= failed != lasers->rings.failed[host];
        lasers->rings.failed[host] = failed;
    }
    if (lasers->epoch ? !lasers->stale : !all_there && now < lasers->patient_until)
        return;
    lb_error error;
    if (!lasers->epoch && !lb_awg_tuning_want(lasers, &lasers->rings, &error))
        lb_log("%s", error.text);
    lasers->epoch = MAX(lasers->epoch + 1, (uint64_t)(now / LB_MICROSECOND));
    lasers->stale = false;
}

static bool is_lit(const lb_awg_tuning *lasers, uint32_t host)
{
    return lb_rings_successor(&lasers->rings, host) != LB_NO_NODE;
}

bool lb_awg_tuning_are_settled(const lb_awg_tuning *lasers)
{
    bool settled = lasers->epoch && !lasers->stale;
    for (uint32_t host = 0; host < lasers->rings.topology->host_count; host++)
        settled &= !is_lit(lasers, host) || lasers->boards[host].settled == lasers->epoch;
    return settled;
}

static json_t *wavelength_json(const lb_awg_tuning *lasers, uint32_t host)
{
    return is_lit(lasers, host) ? json_integer(lb_rings_wavelength(&lasers->rings, host))
                                : json_null();
}

json_t *lb_awg_tuning_tuning(const lb_awg_tuning *lasers, uint32_t host)
{
    return json_pack("{sb sI so so}", "ok", true, "epoch", (json_int_t)lasers->epoch, "ring",
                     lb_rings_ring_json(&lasers->rings, host), "wavelength",
                     wavelength_json(lasers, host));
}

static const char *state_of(const lb_awg_tuning *lasers, uint32_t host)
{
    if (lasers->rings.failed[host])
        return lasers->boards[host].cut ? "link-down" : "board-failed";
    if (!is_lit(lasers, host))
        return "out";
    return lasers->epoch && lasers->boards[host].settled == lasers->epoch ? "in" : "forming";
}

json_t *lb_awg_tuning_json(const lb_awg_tuning *lasers)
{
    const lb_topology *topology = lasers->rings.topology;
    json_t *hosts = json_array();
    for (uint32_t host = 0; host < topology->host_count; host++) {
        uint32_t next = lb_rings_successor(&lasers->rings, host);
        json_array_append_new(
            hosts, json_pack("{ss ss so ss?}", "name", topology->nodes[host].name, "state",
                             state_of(lasers, host), "wavelength", wavelength_json(lasers, host),
                             "next", next == LB_NO_NODE ? NULL : topology->nodes[next].name));
    }
    return json_pack("{sb sb so so}", "ok", true, "settled", lb_awg_tuning_are_settled(lasers),
                     "rings", lb_rings_json(&lasers->rings), "hosts", hosts);
}
