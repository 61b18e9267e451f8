/* HTML pages about a run or a comparison. Each is one file that needs no other, and no network. */
#pragma once

#include <stdio.h>

#include "common/units.h"
#include "testbed/compare/results.h"
#include "testbed/report/model.h"

/* What a live page adds to the report of the cluster's whole life. */
typedef struct {
    lb_reported_links links; /* the traffic since the last page, or {0} */
    double seconds;          /* the emulated time since then */
    double pause;            /* real seconds after which the page asks again */
} lb_live;

/* `live` is NULL for a stored report. Fails, before it writes anything, if the report's topology
 * does not parse or does not fit its links. */
bool lb_page_of_run(FILE *out, const lb_run_report *report, const lb_live *live, lb_error *error);

/* The results have been summarised. */
void lb_page_of_comparison(FILE *out, const lb_results *results);

/* The part of a run's page about submitted jobs; nothing if there are none. */
void lb_page_schedule(FILE *out, const lb_run_report *report);

/* The pieces that pages are built from. They escape all text. */

/* A `pause` of 0 is for a page that stays as it is. */
void lb_page_begin(FILE *out, double pause, const char *title, ...) LB_PRINTF(3, 4);
void lb_page_end(FILE *out);
void lb_page_put(FILE *out, const char *tag, const char *text, ...) LB_PRINTF(3, 4);
void lb_page_verdict(FILE *out, bool good, const lb_strv *reasons, const char *text, ...)
    LB_PRINTF(4, 5);

/* The short prefix and the dilation, or nothing for a dilation of 1. */
lb_quantity lb_page_dilation(const char *prefix, double dilation);

/* A figure holds one SVG element, and a button that saves it under the name. */
void lb_page_figure_begin(FILE *out, const char *name, const char *caption, ...) LB_PRINTF(3, 4);
void lb_page_figure_end(FILE *out);

/* A command as one would type it into a shell. The caller frees the line. */
char *lb_page_shell_line(const lb_strv *command);
