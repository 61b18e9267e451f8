/* Short text by value, so that it needs no freeing: puts(lb_sprintf("h%u", host).text).
 * A path is an lb_path of common/files.h, and text of any length comes from lb_format. */
#pragma once

#include "common/error.h"

typedef struct {
    char text[4096];
} lb_text;

/* What does not fit is cut off. */
lb_text lb_sprintf(const char *format, ...) LB_PRINTF(1, 2);
