/* Writes a report or another output where the user asked for it, with the user's rights. A run may
 * have taken hours, so the path is checked before it starts, an older file is replaced atomically,
 * and an output that cannot be put in its place is rescued to another. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "common/user.h"

#define LB_STANDARD_OUTPUT_PATH "-" /* as a path */

typedef enum {
    LB_OUTPUT_REPORT,
    LB_OUTPUT_PROFILE,
    LB_OUTPUT_JUNIT,
    LB_OUTPUT_PICTURE,
    LB_OUTPUT_RESULTS,
    LB_OUTPUT_TABLE,
    LB_OUTPUT_PAGE,
    LB_OUTPUT_TOPOLOGY,
    LB_OUTPUT_CAPTURE,
    LB_OUTPUT_TRACE,
} lb_output;

/* Whether the user could write there; true for NULL. Changes nothing. */
bool lb_output_check_path(lb_output kind, const char *path, lb_user writer, lb_error *error);

/* A pipe, a device or one of our own descriptors, as opposed to a file that is replaced. */
bool lb_output_is_stream(const char *path);

/* Whether two paths name one file, which need not exist yet. Streams can take several outputs. */
bool lb_output_would_replace(const char *path, const char *other);

/* An older file is replaced whole or not at all. A report that cannot be put in its place is left
 * in /tmp, or else in /dev/shm, which counts as a failure. */
bool lb_output_save(lb_output kind, const char *path, const char *text, lb_error *error);

/* The same for an output that is too large for memory. `print` is called again for a rescue. */
typedef void lb_printer(FILE *out, const void *context);
bool lb_output_print(lb_output kind, const char *path, lb_printer *print, const void *context,
                     lb_error *error);

/* An output that is built in memory. Saving it closes the stream and frees the text. */
typedef struct {
    FILE *out;
    char *text;
    size_t size;
} lb_draft;

FILE *lb_draft_begin(lb_draft *draft);
bool lb_draft_save(lb_draft *draft, lb_output kind, const char *path, lb_user writer,
                   lb_error *error);

bool lb_output_save_json(const json_t *json, lb_output kind, const char *path, lb_user writer,
                         lb_error *error);
