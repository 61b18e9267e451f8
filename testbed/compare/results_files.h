/* A comparison's JSON, CSV and SVG files: saving them, and taking up the runs that they have. */
#pragma once

#include "common/files.h"
#include "common/user.h"
#include "testbed/compare/results.h"

typedef struct {
    lb_path json, csv, svg;
    lb_user user;
} lb_results_files;

/* Checks that the files could be written, and would replace nothing else. If they have runs of the
 * same experiment and set-up, those replace the results, which have none yet. */
bool lb_results_files_open(lb_results_files *files, const char *stem, lb_results *results,
                           lb_error *error);

/* Summarises the results, and tries to save each file. */
bool lb_results_files_save(const lb_results_files *files, lb_results *results, lb_error *error);

/* Puts the consequence and the cure around an error of testbed/compare/dependencies.h. */
bool lb_results_files_reject_setup(const lb_results_files *files, lb_error *error);
