/* Whether a variant's settings took effect. One that did not is void: its runs measured something
 * other than its name says. The evidence is what the ranks recorded and what the links carried.
 * Whether anything read a variable of env.NAME cannot be known. No I/O. */
#pragma once

#include <jansson.h>

/* Both return reasons, and none if all is well. The first judges one run by its report. */
json_t *lb_effect_check_run(const json_t *variant, const json_t *report);

/* From the variant's own runs, and those of the whole comparison, as results.h has them. */
json_t *lb_effect_check_variant(const json_t *variant, const json_t *own, const json_t *all);
