/* `lambdabed report`: makes a page from a stored report or from a comparison's results. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/log.h"
#include "common/printable.h"
#include "testbed/cli/verbs.h"
#include "testbed/compare/summary.h"
#include "testbed/pages/page.h"
#include "testbed/report/output_file.h"

#define MAX_FILE_SIZE (256 * 1024 * 1024)
#define CURE "name the JSON that --report or compare wrote, as it wrote it"

static json_t *load(const char *path, lb_error *error)
{
    json_error_t fault;
    struct stat status = {0};
    if (stat(path, &status) == 0 && status.st_size > MAX_FILE_SIZE) {
        lb_bad_input(error, "%s: larger than the limit of 256 MiB", LB_SHOWN_PATH(path));
        return NULL;
    }
    FILE *file = lb_input_open(path);
    if (!file) {
        lb_bad_input(error, "%s: %s; name the JSON that --report or compare wrote",
                     LB_SHOWN_PATH(path), strerror(errno));
        return NULL;
    }
    json_t *content = json_loadf(file, 0, &fault);
    fclose(file);
    if (!content)
        lb_bad_input(error, "%s:%d:%d: %s; " CURE, LB_SHOWN_PATH(path), fault.line, fault.column,
                     LB_SHOWN_PATH(fault.text));
    return content;
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat files[2];
    return stat(one, &files[0]) == 0 && stat(other, &files[1]) == 0 &&
           files[0].st_dev == files[1].st_dev && files[0].st_ino == files[1].st_ino;
}

static json_t *data_of_comparison(const json_t *json, lb_error *error)
{
    lb_results results;
    if (!lb_results_decode(json, &results, error)) {
        lb_bad_input(error, "these are not the results of a comparison: %s", error->text);
        return NULL;
    }
    lb_summarise(&results); /* Release 0.1.0 also counted runs that were not ok. */
    json_t *data = lb_page_data_of_comparison(&results);
    lb_results_clear(&results);
    return data;
}

static json_t *data_of_run(const json_t *json, lb_error *error)
{
    lb_run_report stored;
    if (!lb_run_report_decode(json, &stored, error)) {
        lb_bad_input(error, "this is not a run's report or a comparison's results: %s",
                     error->text);
        return NULL;
    }
    json_t *data = lb_page_data_of_run(&stored, NULL, error);
    lb_run_report_clear(&stored);
    return data;
}

static bool draw(const char *input, const char *output, lb_user user, lb_error *error)
{
    json_t *content = lb_input_begin(error) ? load(input, error) : NULL;
    if (!lb_input_end(input, content, error))
        return false;
    bool is_comparison = json_object_get(content, "experiment");
    json_t *data = is_comparison ? data_of_comparison(content, error) : data_of_run(content, error);
    json_decref(content);
    if (!data)
        return lb_bad_input(error, "%s: %s; " CURE, LB_SHOWN_PATH(input), error->text);
    char *page = lb_page_text(is_comparison ? "comparison" : "run", data, error);
    json_decref(data);
    bool saved =
        page && lb_user_borrow(user, error) && lb_output_save(LB_OUTPUT_PAGE, output, page, error);
    lb_user_return();
    free(page);
    return saved;
}

static bool report(const lb_arguments *arguments, int *status, lb_error *error)
{
    (void)status;
    const char *input = arguments->operands[0];
    const char *extension = strrchr(input, '.');
    int stem = (int)(extension && strcasecmp(extension, ".json") == 0 ? (size_t)(extension - input)
                                                                      : strlen(input));
    lb_path beside = lb_path_of("%.*s.html", stem, input);
    const char *output =
        arguments->options[LB_OPTION_OUTPUT] ? arguments->options[LB_OPTION_OUTPUT] : beside.text;
    lb_user user;
    if (is_same_file(input, output))
        return lb_bad_input(error, "the page would replace %s; give another --output",
                            LB_SHOWN_PATH(input));
    if (!lb_user_calling(&user, error) ||
        !lb_output_check_path(LB_OUTPUT_PAGE, output, user, error) ||
        !draw(input, output, user, error))
        return false;
    if (output == beside.text)
        lb_log("wrote %s", LB_SHOWN_PATH(output));
    return true;
}

const lb_verb lb_verb_report = {
    .name = "report",
    .usage = "RESULTS.json [OPTIONS]",
    .summary = "Make one HTML file from a run's report or a comparison's results",
    .example = "lambdabed report r.json --output r.html",
    .options = LB_TAKES(OUTPUT),
    .min_operands = 1,
    .max_operands = 1,
    .act = report,
};
