/* Finds the variants of which a setting had no effect. Such a variant is void: its runs measured
 * something other than its name says. The evidence is what the ranks recorded and what the links
 * carried. Whether anything read a variable of env.NAME cannot be known. No I/O.
 *
 * Both functions return reasons, and none if all is well. */
#pragma once

#include "testbed/compare/rank_setup.h"
#include "testbed/compare/results.h"
#include "testbed/report/model.h"

/* What one run of the variant shows by itself. */
lb_strv lb_void_reasons_of_run(const lb_variant *variant, const lb_run_report *report,
                               const lb_rank_setups *ranks);

/* Those of the variant's runs, and what only the whole comparison shows. */
lb_strv lb_void_reasons_of_variant(const lb_results *results, size_t variant_index);
