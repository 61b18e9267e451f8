#include "testbed/compare/comparison.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/suggest.h"
#include "testbed/calibration.h"
#include "testbed/compare/results.h"
#include "testbed/compare/setup.h"
#include "testbed/files.h"
#include "testbed/process.h"
#include "testbed/report_file.h"

typedef struct {
    const json_t *experiment, *variants;
    lb_setup *setups;
    size_t count; /* of those */
    lb_user user;
    lb_path json, csv;
    json_t *results;
} comparison;

static bool make_setups(comparison *self, lb_error *error)
{
    size_t count = json_array_size(self->variants);
    self->setups = lb_calloc(count, sizeof *self->setups);
    while (self->count < count) {
        const json_t *variant = json_array_get(self->variants, self->count);
        for (size_t i = 0; i < self->count; i++)
            if (json_equal(json_object_get(json_array_get(self->variants, i), "name"),
                           json_object_get(variant, "name")))
                return lb_refuse(error, "two variants are called '%s'; keep one",
                                 LB_SHOWN(lb_json_text(variant, "name")));
        if (!lb_setup_make(self->experiment, variant, &self->setups[self->count++], error))
            return false;
    }
    return count > 0 || lb_refuse(error, "the experiment has no variants; add some");
}

/* The greatest that any variant asks for. */
static bool choose_dilation(const comparison *self, double *dilation, lb_error *error)
{
    const char *text = lb_json_text(self->experiment, "dilation");
    lb_machine machine = {0};
    uint32_t mtu = 0;
    *dilation = 1;
    for (const lb_setup *setup = self->setups; setup < self->setups + self->count; setup++) {
        double wanted = setup->topology->dilation;
        if ((*text && !lb_parse_dilation(text, &wanted, error)) ||
            (wanted == LB_DILATION_AUTO && mtu != setup->topology->mtu &&
             !lb_calibrate(mtu = setup->topology->mtu, &machine, error)))
            return false;
        wanted = wanted == LB_DILATION_AUTO ? lb_dilation_for(setup->topology, machine) : wanted;
        *dilation = MAX(*dilation, wanted);
    }
    return true;
}

/* Its time limit may differ, for that changes no result. */
static bool takes_over(json_t *results, const json_t *experiment)
{
    json_t *stored = json_object_get(results, "experiment");
    json_object_del(stored, "timeout");
    if (json_object_get(experiment, "timeout"))
        json_object_set(stored, "timeout", json_object_get(experiment, "timeout"));
    return lb_results_are_sound(results) && json_equal(stored, experiment);
}

static bool begin(comparison *self, lb_error *error)
{
    double dilation = 1;
    if (!lb_user_calling(&self->user, error) ||
        !lb_report_check_path(LB_OUTPUT_RESULTS, self->json.text, self->user, error) ||
        !lb_report_check_path(LB_OUTPUT_RESULTS, self->csv.text, self->user, error))
        return false;
    if (access(self->json.text, F_OK) == 0) {
        if (!lb_input_begin(error))
            return false;
        self->results = json_load_file(self->json.text, 0, NULL);
        lb_refuse(error, "cannot read %s; give another --output", LB_SHOWN_PATH(self->json.text));
        if (!lb_input_end(self->json.text,
                          faccessat(AT_FDCWD, self->json.text, R_OK, AT_EACCESS) == 0, error))
            return false;
        return takes_over(self->results, self->experiment) ||
               lb_refuse(error,
                         "%s holds something other than this experiment's results; remove it, or "
                         "give another --output",
                         LB_SHOWN_PATH(self->json.text));
    }
    if (access(self->csv.text, F_OK) == 0)
        return lb_refuse(error, "%s is in the way; remove it, or give another --output",
                         LB_SHOWN_PATH(self->csv.text));
    return choose_dilation(self, &dilation, error) &&
           (self->results = lb_results_new(self->experiment, dilation));
}

static bool save(const comparison *self, lb_error *error)
{
    lb_draft draft;
    json_dumpf(self->results, lb_draft_begin(&draft), JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    putc('\n', draft.out);
    bool saved = lb_draft_save(&draft, LB_OUTPUT_RESULTS, self->json.text, self->user, error);
    lb_error later;
    lb_results_csv(self->results, lb_draft_begin(&draft));
    return lb_draft_save(&draft, LB_OUTPUT_TABLE, self->csv.text, self->user, &later)
               ? saved
               : lb_fail_also(saved, error, &later);
}

static bool run_next(comparison *self, size_t run, size_t total, lb_error *error)
{
    size_t variant = lb_results_turn(self->results, run);
    const char *name = lb_json_text(json_array_get(self->variants, variant), "name");
    lb_child_result result;
    lb_time began = lb_now();
    lb_log("run %zu of %zu: %s", run + 1, total, LB_SHOWN_PATH(name));
    json_t *report = lb_setup_run(&self->setups[variant], lb_json_number(self->results, "dilation"),
                                  &result, error);
    bool added = report && lb_results_add(self->results, report, result.output, error);
    json_decref(report);
    lb_child_clear(&result);
    if (!added) {
        lb_error_set(error, error->bad_input, "variant '%s'%s: %s", LB_SHOWN(name),
                     run ? " (the earlier runs are kept)" : "", error->text);
        return false;
    }
    const json_t *last = json_array_get(json_object_get(self->results, "runs"), run);
    lb_log("  %.4g %s, %s, in %.0f s", lb_json_number(last, "value"),
           LB_SHOWN(lb_results_unit(self->results)), lb_json_text(last, "verdict"),
           (double)(lb_now() - began) / LB_SECOND);
    lb_words reasons = lb_words_from_json(json_object_get(last, "reasons"));
    for (size_t i = 0; i < reasons.count; i++)
        lb_log("  %s", LB_SHOWN_PATH(reasons.items[i]));
    lb_words_clear(&reasons);
    return save(self, error);
}

static bool run_all(comparison *self, size_t total, lb_error *error)
{
    size_t run = json_array_size(json_object_get(self->results, "runs"));
    if (run >= total)
        lb_log("%s has all of these runs already; remove it and the CSV file to measure again",
               LB_SHOWN_PATH(self->json.text));
    else if (run > 0)
        lb_log("going on after the %zu runs in %s", run, LB_SHOWN_PATH(self->json.text));
    bool well = run < total || save(self, error);
    for (; run < total && well; run++)
        well = lb_user_check_root(error) && run_next(self, run, total, error);
    return well;
}

json_t *lb_comparison_run(const json_t *experiment, uint32_t repeats, const char *stem,
                          lb_error *error)
{
    comparison self = {experiment, json_object_get(experiment, "variants"),
                       .json = lb_path_of("%s.json", stem), .csv = lb_path_of("%s.csv", stem)};
    bool done = make_setups(&self, error) && begin(&self, error) &&
                run_all(&self, repeats * self.count, error);
    for (size_t i = 0; i < self.count; i++)
        lb_setup_clear(&self.setups[i]);
    free(self.setups);
    if (done)
        return self.results;
    json_decref(self.results);
    return NULL;
}
