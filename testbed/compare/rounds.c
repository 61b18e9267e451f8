#include "testbed/compare/rounds.h"

#include <string.h>

static bool was_made_on(const lb_compared_run *run, const char *machine)
{
    return run->machine && machine ? strcmp(run->machine, machine) == 0 : run->machine == machine;
}

bool lb_run_is_missing(const lb_results *results, size_t number)
{
    const lb_compared_run *run = lb_results_run(results, number);
    return !run || lb_compared_run_has_failed(run);
}

size_t lb_runs_together(const lb_results *results)
{
    return results->is_exact ? 1 : results->experiment.variant_count;
}

bool lb_group_is_mixed(const lb_results *results, size_t number)
{
    size_t size = lb_runs_together(results);
    const lb_compared_run *known = NULL;
    for (size_t i = 0; i < size; i++) {
        const lb_compared_run *run = lb_results_run(results, number - number % size + i);
        if (run && known && !was_made_on(run, known->machine))
            return true;
        known = run ? run : known;
    }
    return false;
}

bool lb_run_is_due(const lb_results *results, size_t number, const char *machine)
{
    if (lb_run_is_missing(results, number))
        return true;
    if (was_made_on(lb_results_run(results, number), machine))
        return false;
    size_t size = lb_runs_together(results);
    for (size_t i = 0; i < size; i++)
        if (lb_run_is_missing(results, number - number % size + i))
            return true;
    return lb_group_is_mixed(results, number);
}

bool lb_machines_matter(const lb_results *results)
{
    for (size_t i = 1; i < results->run_count && !results->is_exact; i++)
        if (!was_made_on(&results->runs[i], results->runs[0].machine))
            return true;
    return false;
}

bool lb_run_is_matched(const lb_results *results, size_t number, size_t other_variant)
{
    const lb_compared_run *run = &results->runs[number];
    size_t other = lb_results_number_beside(results, other_variant, number);
    return other < results->run_count && lb_compared_run_is_ok(&results->runs[other]) &&
           was_made_on(&results->runs[other], run->machine);
}
