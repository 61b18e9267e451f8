#include "testbed/compare/results_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/printable.h"
#include "common/process.h"
#include "testbed/compare/csv.h"
#include "testbed/compare/dependencies.h"
#include "testbed/compare/summary.h"
#include "testbed/figure/figure.h"
#include "testbed/report/output_file.h"

static void copy_key(json_t *to, const json_t *from, const char *key)
{
    json_object_del(to, key);
    if (json_object_get(from, key))
        json_object_set(to, key, json_object_get(from, key));
}

/* The limits of time and of speed change no result, and nor does the name of the unit. So the
 * stored experiment takes the new ones. */
static bool is_same_experiment(json_t *stored, const json_t *experiment)
{
    copy_key(stored, experiment, "timeout");
    copy_key(stored, experiment, "unit");
    copy_key(stored, experiment, "dilation");
    copy_key(json_object_get(stored, "topology"), json_object_get(experiment, "topology"),
             "dilation");
    return json_equal(stored, experiment);
}

bool lb_results_files_reject_setup(const lb_results_files *files, lb_error *error)
{
    return lb_bad_input(
        error,
        "%s cannot be continued, for that could mix two set-ups: %s. It is left as "
        "it is; to measure afresh, give another --output or remove it and the CSV file",
        LB_SHOWN_PATH(files->json.text), error->text);
}

/* The path to the first difference of two unequal values, with a dot before each step. */
static lb_text first_difference(json_t *then, json_t *now)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (now, key, value)
        if (json_is_object(then) && !json_equal(json_object_get(then, key), value))
            return lb_sprintf(".%s%s", key,
                              first_difference(json_object_get(then, key), value).text);
    json_object_foreach (then, key, value)
        if (json_is_object(now) && !json_object_get(now, key))
            return lb_sprintf(".%s", key);
    for (size_t i = 0; i < MIN(json_array_size(then), json_array_size(now)); i++)
        if (!json_equal(json_array_get(then, i), json_array_get(now, i)))
            return lb_sprintf(
                ".%zu%s", i,
                first_difference(json_array_get(then, i), json_array_get(now, i)).text);
    return (lb_text){""};
}

static bool adopt_results(const lb_results_files *files, lb_results *results, json_t *stored,
                          lb_error *error)
{
    const char *path = LB_SHOWN_PATH(files->json.text);
    json_t *experiment = json_object_get(stored, "experiment");
    if (!is_same_experiment(experiment, results->experiment_json)) {
        lb_text place = first_difference(experiment, results->experiment_json);
        return lb_bad_input(
            error,
            "%s holds something other than this experiment's results%s; remove it, or "
            "give another --output",
            path,
            *place.text ? lb_sprintf(", for '%s' differs", LB_SHOWN_PATH(place.text + 1)).text
                        : "");
    }
    lb_results_clear(results);
    if (!lb_results_decode(stored, results, error))
        return lb_bad_input(error, "%s is damaged: %s; remove it, or give another --output", path,
                            error->text);
    bool same = lb_user_borrow(files->user, error) && (lb_dependencies_check(results, error) ||
                                                       lb_results_files_reject_setup(files, error));
    lb_user_return();
    return same;
}

static bool resume(const lb_results_files *files, lb_results *results, lb_error *error)
{
    const char *path = files->json.text;
    if (!lb_input_begin(error))
        return false;
    json_t *stored = json_load_file(path, 0, NULL);
    bool readable =
        faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 ||
        lb_bad_input(error, "cannot read %s; give another --output", LB_SHOWN_PATH(path));
    bool ok = lb_input_end(path, readable, error) && adopt_results(files, results, stored, error);
    json_decref(stored);
    return ok;
}

/* `graph` may have drawn a topology under the same name. */
static bool is_other_picture(const lb_results_files *files)
{
    char head[sizeof LB_FIGURE_OPENING] = "";
    FILE *file = fopen(files->svg.text, "re");
    if (!file)
        return false;
    bool is_other = fgets(head, sizeof head, file) && strcmp(head, LB_FIGURE_OPENING) != 0;
    fclose(file);
    return is_other;
}

static bool is_in_the_way(const char *path, lb_error *error)
{
    return lb_bad_input(error, "%s is in the way; remove it, or give another --output",
                        LB_SHOWN_PATH(path));
}

bool lb_results_files_open(lb_results_files *files, const char *stem, lb_results *results,
                           lb_error *error)
{
    *files = (lb_results_files){.json = lb_path_of("%s.json", stem),
                                .csv = lb_path_of("%s.csv", stem),
                                .svg = lb_path_of("%s.svg", stem)};
    if (!lb_user_calling(&files->user, error) ||
        !lb_output_check_path(LB_OUTPUT_RESULTS, files->json.text, files->user, error) ||
        !lb_output_check_path(LB_OUTPUT_RESULTS, files->csv.text, files->user, error) ||
        !lb_output_check_path(LB_OUTPUT_PICTURE, files->svg.text, files->user, error))
        return false;
    if (access(files->json.text, F_OK) == 0)
        return resume(files, results, error);
    if (access(files->csv.text, F_OK) == 0)
        return is_in_the_way(files->csv.text, error);
    if (is_other_picture(files))
        return is_in_the_way(files->svg.text, error);
    results->dependencies = lb_dependencies_new();
    return true;
}

bool lb_results_files_save(const lb_results_files *files, lb_results *results, lb_error *error)
{
    lb_summarise(results);
    json_t *json = lb_results_encode(results);
    bool saved = lb_output_save_json(json, LB_OUTPUT_RESULTS, files->json.text, files->user, error);
    json_decref(json);
    lb_draft draft;
    lb_error later;
    lb_results_csv(results, lb_draft_begin(&draft));
    if (!lb_draft_save(&draft, LB_OUTPUT_TABLE, files->csv.text, files->user, &later))
        saved = lb_fail_also(saved, error, &later);
    lb_figure_svg(lb_draft_begin(&draft), results);
    return lb_draft_save(&draft, LB_OUTPUT_PICTURE, files->svg.text, files->user, &later)
               ? saved
               : lb_fail_also(saved, error, &later);
}
