/* The folder that keeps what one run leaves: STEM.runs/NUMBER. It has another name until the run
 * has entered the results, so a row never names the files of a run that is not its own. All is done
 * with the user's rights. */
#pragma once

#include "common/child.h"
#include "common/files.h"
#include "common/user.h"

/* What a folder may have. */
#define LB_KEPT_REPORT "report.json"
#define LB_KEPT_TRACE "trace.json"
#define LB_KEPT_FILES "files" /* what the run wrote in a private folder */

typedef struct {
    const char *stem;
    size_t number; /* of the run, from 0 */
    lb_user user;
} lb_run_folder;

/* STEM.runs */
lb_path lb_run_folders_path(const char *stem);

/* Where it is until it is finished. */
lb_path lb_run_folder_draft(lb_run_folder folder);

/* The path of a file in the finished folder, from the folder of the results. The caller frees it.
 */
char *lb_run_folder_name(lb_run_folder folder, const char *file);

/* For a comparison that begins afresh. If STEM.runs has the finished runs of another, whose results
 * may only have been renamed, it becomes STEM.runs.1, or gets the next free number. */
bool lb_run_folders_set_aside(const char *stem, lb_user user, lb_error *error);

/* Makes the draft, empty. */
bool lb_run_folder_begin(lb_run_folder folder, lb_error *error);

/* Saves the command's output in the draft, and the report unless that is NULL. */
bool lb_run_folder_fill(lb_run_folder folder, const lb_child_result *child, const char *report,
                        lb_error *error);

/* The reverse of that, for a draft that was filled elsewhere. */
bool lb_run_folder_read(lb_run_folder folder, lb_child_result *child, char **report,
                        lb_error *error);

/* Makes another folder of the same file system the draft. */
bool lb_run_folder_adopt(lb_run_folder folder, const char *path, lb_error *error);

/* Puts the draft in the place of any earlier folder of this number. */
bool lb_run_folder_finish(lb_run_folder folder, lb_error *error);

void lb_run_folder_discard(lb_run_folder folder);
