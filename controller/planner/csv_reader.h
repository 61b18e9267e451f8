/* Reads CSV as spreadsheets save it: UTF-8 or UTF-16, any line ending, quoted cells. */
#pragma once

#include <stddef.h>

#include "common/error.h"

#define LB_MAX_CSV_BYTES (256 * 1024 * 1024)
#define LB_MAX_COLUMNS 64 /* further ones are ignored */

typedef struct {
    const char *at, *end;
    char delimiter;
    size_t next_line;

    /* The row last read. Its cells are unquoted and trimmed, and cut at 255 bytes. */
    size_t line;
    size_t count;
    char cells[LB_MAX_COLUMNS][256];
} lb_csv;

/* The file's text in UTF-8, without a byte order mark. The caller frees it. */
char *lb_csv_load(const char *path, size_t *size, lb_error *error);

void lb_csv_begin(lb_csv *csv, const char *text, size_t size, char delimiter);

/* Reads the next row that is not empty; false at the end. */
bool lb_csv_next(lb_csv *csv);
