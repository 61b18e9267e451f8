#include "testbed/compare/void_variants.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/printable.h"
#include "testbed/compare/mca.h"

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* A BTL may be loaded and yet lose every peer to another. */
static bool uses_component(const lb_rank_setup *rank, const lb_rank_parameter *parameter)
{
    char *btl = lb_mca_btl_of(parameter->name);
    bool uses = btl ? json_object_get(rank->btls, btl) != NULL : parameter->loaded;
    free(btl);
    return uses;
}

static void check_value(const lb_rank_parameter *parameter, const char *wanted, lb_strv *reasons)
{
    const char *name = LB_SHOWN(parameter->name);
    if (parameter->needs)
        lb_reasons_add(reasons, "%s had no effect, as %s was off", name,
                       LB_SHOWN(parameter->needs));
    if (!parameter->value)
        lb_reasons_add(reasons, "%s was unset or overridden before the ranks read it", name);
    else if (strcmp(parameter->value, wanted) != 0)
        lb_reasons_add(reasons, "%s was overridden: ranks ran with '%s', not '%s'", name,
                       LB_SHOWN(parameter->value), LB_SHOWN(wanted));
}

static void check_parameter(const lb_rank_setups *ranks, const char *name, const char *wanted,
                            lb_strv *reasons)
{
    bool may_have_acted = !lb_mca_acts_in_ranks(name);
    for (size_t i = 0; i < ranks->count; i++) {
        const lb_rank_parameter *parameter = lb_rank_setup_parameter(&ranks->items[i], name);
        may_have_acted |= !parameter || uses_component(&ranks->items[i], parameter);
        if (parameter)
            check_value(parameter, wanted, reasons);
        else
            lb_reasons_add(reasons, "the command dropped the variant's environment before a job");
    }
    if (!may_have_acted)
        lb_reasons_add(reasons, "%s had no effect, as %s", LB_SHOWN(name),
                       ranks->count ? "no rank used the component that it belongs to"
                                    : "no MPI job ran");
}

lb_strv lb_void_reasons_of_run(const lb_variant *variant, const lb_run_report *report,
                               const lb_rank_setups *ranks)
{
    lb_strv reasons = {0};
    const char *key = NULL;
    const json_t *value = NULL;
    json_t *settings = lb_variant_settings(variant);
    json_object_foreach (settings, key, value) {
        const char *parameter = lb_variant_key_parameter(key);
        if (parameter)
            check_parameter(ranks, parameter, json_string_value(value), &reasons);
        else if (matches("@(policy|quantum)", key) && !report->schedule)
            lb_reasons_add(&reasons, "%s had no effect, as no job was submitted", key);
        else if (matches("plan-file", key) && report->circuit_span_count > 0 &&
                 lb_reported_links_bytes(&report->links, "optical") == 0)
            lb_reasons_add(&reasons, "no circuit of the plan carried a byte");
    }
    json_decref(settings);
    return reasons;
}

/* What some runs have used. A network counts as idle only if one of the runs did its work. */
typedef struct {
    bool worked, optical, awg;
} network_use;

static void add_use(network_use *use, const lb_compared_run *run)
{
    use->worked |= !lb_compared_run_has_failed(run);
    use->optical |= run->bytes.optical > 0;
    use->awg |= run->bytes.awg > 0;
}

static bool turns_circuits_off(const char *key, const json_t *value)
{
    const char *text = json_string_value(value);
    if (!text)
        return json_is_null(value) && matches("optical", key);
    return matches("plan", key) ? matches("none", text)
                                : matches("?(optical.)circuits", key) && matches("+(0)", text);
}

/* A variant without circuits is the control of those with them, and a threshold or a set-up time
 * may rightly keep all traffic off them. Such a variant is void only if no variant used a circuit.
 */
static bool wants_circuits_in_vain(json_t *settings, network_use own, network_use all)
{
    bool wants = false;
    bool may_spare = false;
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (settings, key, value) {
        bool off = turns_circuits_off(key, value);
        wants |= !off && matches("@(plan|circuits|traffic|optical|optical.*)", key);
        may_spare |= off || matches("optical.@(threshold|setup)", key);
    }
    return wants && own.worked && !(may_spare ? all.optical : own.optical);
}

static bool sets_ring(json_t *settings)
{
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (settings, key, value)
        if (matches("@(awg|awg.*|?(mca.)" LB_MCA_AWG_PARAMETERS ")", key) && !json_is_null(value))
            return true;
    return false;
}

lb_strv lb_void_reasons_of_variant(const lb_results *results, size_t variant_index)
{
    json_t *settings = lb_variant_settings(&results->experiment.variants[variant_index]);
    lb_strv reasons = {0};
    network_use own = {0};
    network_use all = {0};
    for (size_t i = 0; i < results->run_count; i++) {
        const lb_compared_run *run = &results->runs[i];
        add_use(&all, run);
        if (lb_results_variant_index(results, i) != variant_index)
            continue;
        add_use(&own, run);
        for (size_t k = 0; k < run->void_reasons.count && !lb_compared_run_has_failed(run); k++)
            lb_reasons_add(&reasons, "%s", run->void_reasons.items[k]);
    }
    if (wants_circuits_in_vain(settings, own, all))
        lb_reasons_add(&reasons, "no circuit carried a byte");
    if (sets_ring(settings) && own.worked && !all.awg)
        lb_reasons_add(&reasons, "the AWG ring carried no byte in any variant");
    json_decref(settings);
    return reasons;
}
