#include "controller/awg/tuning.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"

bool lb_awg_tuning_init(lb_awg_tuning *tuning, const lb_topology *topology, const char *state_path,
                        lb_time now, lb_error *error)
{
    *tuning = (lb_awg_tuning){.rings = lb_rings_of(topology),
                              .path = lb_format("%s.rings", state_path),
                              .boards_deadline = LB_NEVER};
    if (topology->awg.node == LB_NO_NODE || access(tuning->path, F_OK) != 0)
        return true;
    tuning->boards_deadline = now + LB_BOARDS_TIMEOUT;
    json_t *kept = json_load_file(tuning->path, 0, NULL);
    bool restored = lb_rings_set(&tuning->rings, kept, error);
    json_decref(kept);
    return restored || lb_bad_input(error, "%s: %s; remove the file to start with one ring",
                                    tuning->path, error->text);
}

void lb_awg_tuning_clear(lb_awg_tuning *tuning)
{
    free(tuning->path);
}

bool lb_awg_tuning_want(lb_awg_tuning *tuning, const lb_rings *rings, lb_error *error)
{
    if (!lb_file_replace_json(tuning->path, lb_rings_wanted_json(rings), "the rings", error))
        return false;
    tuning->rings = *rings;
    tuning->stale = true;
    return true;
}

/* The first epoch waits for all boards, or for their deadline. Epochs come from the clock, so that
 * they also grow across restarts. */
void lb_awg_tuning_update(lb_awg_tuning *tuning, lb_time now)
{
    bool all_there = true;
    for (uint32_t host = 0; host < tuning->rings.topology->host_count; host++) {
        bool failed = tuning->boards[host].cut || tuning->boards[host].connections == 0;
        all_there &= tuning->boards[host].connections > 0;
        tuning->stale |= failed != tuning->rings.failed[host];
        tuning->rings.failed[host] = failed;
    }
    if (tuning->epoch ? !tuning->stale : !all_there && now < tuning->boards_deadline)
        return;
    lb_error error;
    if (!tuning->epoch && !lb_awg_tuning_want(tuning, &tuning->rings, &error))
        lb_log("%s", error.text);
    tuning->epoch = MAX(tuning->epoch + 1, (uint64_t)(now / LB_MICROSECOND));
    lb_info("the rings begin epoch %" PRIu64, tuning->epoch);
    tuning->stale = false;
}

static bool is_lit(const lb_awg_tuning *tuning, uint32_t host)
{
    return lb_rings_successor(&tuning->rings, host) != LB_NO_NODE;
}

bool lb_awg_tuning_is_settled(const lb_awg_tuning *tuning)
{
    bool settled = tuning->epoch && !tuning->stale;
    for (uint32_t host = 0; host < tuning->rings.topology->host_count; host++)
        settled &= !is_lit(tuning, host) || tuning->boards[host].settled == tuning->epoch;
    return settled;
}

static json_t *wavelength_json(const lb_awg_tuning *tuning, uint32_t host)
{
    return is_lit(tuning, host) ? json_integer(lb_rings_wavelength(&tuning->rings, host))
                                : json_null();
}

json_t *lb_awg_tuning_board_json(const lb_awg_tuning *tuning, uint32_t host)
{
    return json_pack("{sb sI so so}", "ok", true, "epoch", (json_int_t)tuning->epoch, "ring",
                     lb_rings_ring_json(&tuning->rings, host), "wavelength",
                     wavelength_json(tuning, host));
}

static const char *state_of(const lb_awg_tuning *tuning, uint32_t host)
{
    if (tuning->rings.failed[host])
        return tuning->boards[host].cut ? "link-down" : "board-failed";
    if (!is_lit(tuning, host))
        return "out";
    return tuning->epoch && tuning->boards[host].settled == tuning->epoch ? "in" : "forming";
}

json_t *lb_awg_tuning_json(const lb_awg_tuning *tuning)
{
    const lb_topology *topology = tuning->rings.topology;
    json_t *hosts = json_array();
    for (uint32_t host = 0; host < topology->host_count; host++) {
        uint32_t next = lb_rings_successor(&tuning->rings, host);
        json_array_append_new(
            hosts, json_pack("{ss ss so ss?}", "name", topology->nodes[host].name, "state",
                             state_of(tuning, host), "wavelength", wavelength_json(tuning, host),
                             "next", next == LB_NO_NODE ? NULL : topology->nodes[next].name));
    }
    return json_pack("{sb sb so so}", "ok", true, "settled", lb_awg_tuning_is_settled(tuning),
                     "rings", lb_rings_json(&tuning->rings), "hosts", hosts);
}
