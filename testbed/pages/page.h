/* Pages about a run or a comparison. Each is one file that needs no other, and no network.
 *
 * The pages themselves are the HTML, CSS and JavaScript in testbed/pages/web/, which the build
 * bundles and installs. This code only gathers a page's data as JSON, and embeds it. */
#pragma once

#include "testbed/compare/results.h"
#include "testbed/report/model.h"

/* What a live page adds to the report of the cluster's whole life. */
typedef struct {
    lb_reported_links links; /* the traffic since the last sample, or {0} */
    double seconds;          /* the emulated time since then */
} lb_live;

/* The data for the page "run". `live` is NULL for a stored report. Fails if the report's parts do
 * not fit together. */
json_t *lb_page_data_of_run(const lb_run_report *report, const lb_live *live, lb_error *error);

/* The data for the page "comparison". The results have been summarised. */
json_t *lb_page_data_of_comparison(const lb_results *results);

/* The installed page of that name with the data in it. The caller frees the text. */
char *lb_page_text(const char *name, const json_t *data, lb_error *error);
