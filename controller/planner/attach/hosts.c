/* Planning circuits between hosts. choose_circuits.h has the rules that choose them, and
 * optimise_splits.h divides the traffic among them. */
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "controller/planner/attach/planning.h"
#include "controller/planner/optimise_splits.h"

static void drop_idle_circuits(const lb_topology *topology, const lb_demand *demand,
                               lb_splits *splits)
{
    lb_crossings crossings = lb_crossings_of(topology, splits->circuits, splits->circuit_count);
    bool *used = lb_calloc(splits->circuit_count + 1, sizeof *used);
    for (size_t i = 0; i < splits->share_count; i++)
        used[lb_crossing_from(&crossings, splits->shares[i].relay, splits->shares[i].to)->circuit] =
            true;
    for (const lb_transfer *each = demand->transfers; each < demand->transfers + demand->count;
         each++) {
        const lb_crossing *direct = each->eligibility == LB_DIRECT_CIRCUIT
                                        ? lb_crossing_between(&crossings, each->from, each->to)
                                        : NULL;
        if (direct)
            used[direct->circuit] = true;
    }
    size_t kept = 0;
    for (size_t i = 0; i < splits->circuit_count; i++)
        if (used[i])
            splits->circuits[kept++] = splits->circuits[i];
    splits->circuit_count = kept;
    free(used);
    free(crossings.all);
}

static lb_splits with_shares(const lb_topology *topology, const lb_demand *demand,
                             lb_splits circuits)
{
    lb_optimise_splits(topology, demand, &circuits);
    drop_idle_circuits(topology, demand, &circuits);
    return circuits;
}

static bool have_same_circuits(const lb_splits *one, const lb_splits *other)
{
    return one->circuit_count == other->circuit_count &&
           (one->circuit_count == 0 || memcmp(one->circuits, other->circuits,
                                              one->circuit_count * sizeof *one->circuits) == 0);
}

/* Neighbouring rules often agree, and then the shares are worked out only once. */
static void propose(lb_best_plan *best)
{
    const lb_plan_resources *resources = best->resources;
    const lb_demand *demand = best->demand;
    static lb_splits (*const rules[])(const lb_plan_resources *, const lb_demand *) = {
        lb_choose_in_proportion, lb_choose_partners_first, lb_choose_leaves_last,
        lb_choose_any_partners};
    lb_splits last = {0};
    for (size_t i = 0; i < LB_COUNT(rules); i++) {
        lb_splits chosen = rules[i](resources, demand);
        if (!have_same_circuits(&chosen, &last))
            lb_keep_quicker(
                best, with_shares(resources->topology, demand, lb_splits_circuits_of(&chosen)));
        lb_splits_clear(&last);
        last = chosen;
    }
    lb_splits_clear(&last);
}

static size_t wanted_by(const lb_plan_resources *resources, const lb_splits *splits,
                        lb_host_pair hosts, lb_host_pair wanted[LB_MAX_WANTED])
{
    (void)resources, (void)splits;
    *wanted = hosts;
    return 1;
}

const lb_attachment_planning lb_host_planning = {lb_choose_round_robin, propose, wanted_by, NULL};
