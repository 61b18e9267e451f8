/* One HTML file that needs no other, about a run or a comparison. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "common/error.h"
#include "common/files.h"

/* What a live page adds to the report of the cluster's whole life. */
typedef struct {
    const json_t *links; /* as counted over the last */
    double seconds;      /* so many emulated seconds */
    double pause;        /* real seconds after which the page asks again */
} lb_live;

/* Both fail for JSON that is not theirs. `live` is NULL for a stored report. */
bool lb_page_of_run(FILE *out, const json_t *report, const lb_live *live, lb_error *error);
bool lb_page_of_comparison(FILE *out, const json_t *results, lb_error *error);

/* The part of a run's page about submitted jobs; nothing if there are none. */
void lb_page_schedule(FILE *out, const json_t *report);

/* For those two. All texts are escaped. A `pause` of 0 is for a page that stays as it is. */
void lb_page_begin(FILE *out, const char *title, double pause);
void lb_page_end(FILE *out);
void lb_page_put(FILE *out, const char *tag, const char *text, ...) LB_PRINTF(3, 4);
void lb_page_verdict(FILE *out, bool good, const char *text, const json_t *reasons);

/* These words and the "dilation" of a report or of results; nothing for a dilation of 1. */
lb_path lb_page_dilation(const json_t *stored, const char *words);

/* A figure holds one SVG element, and a button that saves it under the name. */
void lb_page_figure_begin(FILE *out, const char *name, const char *heading, const char *caption);
void lb_page_figure_end(FILE *out);

/* Words as one would type them into a shell. The caller frees the line. */
char *lb_page_shell_line(const json_t *words);
