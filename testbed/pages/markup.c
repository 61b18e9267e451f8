#include "testbed/pages/markup.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/printable.h"

/* XML forbids the characters U+FFFE and U+FFFF, which are valid UTF-8. */
static void put_part(FILE *out, const char *line)
{
    size_t size = strlen(line) + 4;
    char *clean = lb_printable(line, lb_malloc(size), size);
    for (const char *at = clean; *at; at++) {
        if (strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0) {
            putc('?', out);
            at += 2;
        } else if (strchr("<>&\"'", *at)) {
            fprintf(out, "&#%d;", *at);
        } else {
            putc(*at, out);
        }
    }
    free(clean);
}

void lb_markup_text(FILE *out, const char *text)
{
    char *copy = lb_strdup(text);
    for (char *rest = copy; rest;) {
        const char *part = strsep(&rest, "\n\t\r");
        put_part(out, part);
        const char *separator = rest ? text + (rest - copy) - 1 : "";
        if (*separator && strncmp(separator, "\r\n", 2) != 0)
            fprintf(out, "&#%d;", *separator == '\t' ? '\t' : '\n');
    }
    free(copy);
}

void lb_markup_vprintf(FILE *out, const char *format, va_list arguments)
{
    char *text = lb_vformat(format, arguments);
    lb_markup_text(out, text);
    free(text);
}
