#include "dsm/counters.h"

#include "common/memory.h"
#include "common/printable.h"
#include "common/thread.h"
#include "dsm/node.h"

static void set(json_t *counters, const char *name, uint64_t value)
{
    json_object_set_new(counters, name, json_integer((json_int_t)value));
}

json_t *lb_dsm_counters_json(void)
{
    static const char *const stalls[][2] = {
        [LB_STALL_READ] = {"read_stalls", "read_stall_seconds"},
        [LB_STALL_WRITE] = {"write_stalls", "write_stall_seconds"},
        [LB_STALL_FULL] = {"full_stalls", "full_stall_seconds"},
        [LB_STALL_FENCE] = {"fence_stalls", "fence_stall_seconds"},
        [LB_STALL_SYNC] = {"sync_stalls", "sync_stall_seconds"}};
    lb_assert_locked(&lb_dsm_this_node.lock);
    const lb_dsm_node *node = &lb_dsm_this_node;
    const lb_dsm_counters *all = &node->counters;
    const lambdabed_dsm_options *options = &node->settings.options;
    uint64_t home_bytes = all->max_pages * LAMBDABED_DSM_PAGE;
    json_t *counters = json_object();
    uint64_t read_hits = 0;
    for (size_t i = 0; i < LB_COUNT(lambdabed_dsm_view.read_hits); i++)
        read_hits += lambdabed_dsm_view.read_hits[i];
    set(counters, "read_hits", read_hits);
    set(counters, "write_hits", lambdabed_dsm_view.write_hits);
    set(counters, "read_misses", all->cache.read_misses);
    set(counters, "write_misses", all->cache.write_misses);
    set(counters, "buffer_reads", all->cache.buffer_reads);
    set(counters, "buffer_merges", all->cache.buffer_merges);
    set(counters, "evictions", all->cache.evictions);
    set(counters, "write_backs", all->cache.write_backs);
    set(counters, "invalidations", all->cache.invalidations);
    for (size_t i = LB_STALL_READ; i <= LB_STALL_SYNC; i++) {
        set(counters, stalls[i][0], all->stalls[i]);
        json_object_set_new(counters, stalls[i][1], json_real((double)all->stalled[i] / LB_SECOND));
    }
    set(counters, "messages", all->messages);
    set(counters, "home_bytes", home_bytes);
    set(counters, "directory_bytes", home_bytes / options->line * LB_DIRECTORY_ENTRY);
    set(counters, "tag_bytes",
        options->cache / options->line *
            (sizeof *lambdabed_dsm_view.tags + sizeof *lambdabed_dsm_view.dirty));
    set(counters, "wire_bytes", lb_transport_count(node->transport).wire_bytes);
    return counters;
}

double lambdabed_dsm_counter(const char *name)
{
    lb_dsm_enter();
    json_t *counters = lb_dsm_counters_json();
    const json_t *found = name ? json_object_get(counters, name) : NULL;
    double value = found ? json_number_value(found) : -1;
    if (!found)
        lb_bad_input(&lb_dsm_failure, "there is no counter '%s'; dsm.md in the manual lists them",
                     LB_SHOWN(name ? name : "NULL"));
    lb_dsm_leave();
    json_decref(counters);
    return value;
}
