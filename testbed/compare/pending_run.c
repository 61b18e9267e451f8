#include "testbed/compare/pending_run.h"

#include <stdlib.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "testbed/compare/measurement.h"
#include "testbed/compare/void_variants.h"

#define QUOTED_LINES 40

/* The end of what the command wrote to standard error, fit to be shown. The verdict is cut off if
 * the report has it. A command that ran no job may have sent its errors to the standard output. */
static char *error_output(const lb_child_result *child, const lb_run_report *report)
{
    char *text = lb_strdup(child->errors ? child->errors : "");
    char *verdict = report ? strstr(text, "lambdabed: verdict: ") : NULL;
    if (verdict)
        *verdict = '\0';
    if (!*text && child->output && (!report || report->jobs.count == 0)) {
        free(text);
        text = lb_strdup(child->output);
    }
    lb_strv lines = {0};
    for (char *rest = (char *)lb_last_lines(text, QUOTED_LINES); rest && *rest;)
        lb_strv_add(&lines, "%s\n", LB_SHOWN_PATH(strsep(&rest, "\n")));
    free(text);
    text = lb_strv_join(lines.items, "");
    lb_strv_clear(&lines);
    return text;
}

void lb_log_quoted(const char *lines)
{
    for (const char *end = NULL; (end = strchr(lines, '\n')); lines = end + 1)
        lb_log("  | %.*s", (int)(end - lines), lines);
}

static bool decode_report(const char *text, lb_run_report *report, lb_error *error)
{
    json_t *json = json_loads(text, 0, NULL);
    bool decoded = lb_run_report_decode(json, report, error) ||
                   lb_fail(error, "in the run's report, %s", error->text);
    json_decref(json);
    return decoded;
}

void lb_pending_run_measure(lb_pending_run *pending, const lb_results *results,
                            const lb_ended_run *ended, bool succeeded, const char *machine)
{
    const lb_experiment_spec *experiment = &results->experiment;
    lb_compared_run *run = &pending->run;
    bool reported = succeeded && decode_report(ended->report, &pending->report, &pending->error);
    pending->is_measured =
        reported &&
        lb_rank_setups_decode(&pending->report.jobs, &pending->ranks, &pending->error) &&
        lb_measure_run(experiment, &pending->report, ended->child.output, run, &pending->error);
    run->errors = error_output(&ended->child, reported ? &pending->report : NULL);
    if (!pending->is_measured)
        return;
    run->void_reasons = lb_void_reasons_of_run(lb_results_variant(results, pending->folder.number),
                                               &pending->report, &pending->ranks);
    run->machine = lb_strdup(machine);
    run->report = lb_run_folder_name(pending->folder, LB_KEPT_REPORT);
    if (lb_experiment_is_traced(experiment))
        run->trace = lb_run_folder_name(pending->folder, LB_KEPT_TRACE);
}

bool lb_pending_run_put(lb_pending_run *pending, lb_results *results, const lb_results_files *files,
                        lb_error *error)
{
    size_t number = pending->folder.number;
    lb_path draft = lb_run_folder_draft(pending->folder);
    if (!pending->is_measured) {
        lb_log_quoted(pending->run.errors ? pending->run.errors : "");
        if (pending->run.errors)
            lb_log("what the run left is in %s", LB_SHOWN_PATH(draft.text));
        *error = pending->error;
        return false;
    }
    lb_results_put(results, number, pending->run);
    pending->run = (lb_compared_run){0};
    pending->snapshot.private_files = lb_format("%s/" LB_KEPT_FILES, draft.text);
    bool same = lb_user_borrow(files->user, error) &&
                (lb_dependencies_add(results, number, &pending->snapshot, &pending->report,
                                     &pending->ranks, error) ||
                 lb_results_files_reject_setup(files, error));
    lb_user_return();
    return same;
}

void lb_pending_run_free(lb_pending_run *pending)
{
    lb_dependency_snapshot_clear(&pending->snapshot);
    lb_run_report_clear(&pending->report);
    lb_rank_setups_clear(&pending->ranks);
    lb_compared_run_clear(&pending->run);
    free(pending);
}
