#include "testbed/pages/page.h"

#include <stdlib.h>
#include <string.h>

#include "common/files.h"

#define DATA_ELEMENT "<script id=\"data\" type=\"application/json\">"

/* Only a '<' could end the element early, and JSON has that only inside strings. */
static int put_escaped(const char *json, size_t size, void *out)
{
    for (const char *at = json; at < json + size; at++)
        if (*at == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(*at, out);
    return 0;
}

char *lb_page_text(const char *name, const json_t *data, lb_error *error)
{
    lb_path path = lb_installed(lb_path_of(LB_DATA_DIR "/pages/%s.html", name).text);
    char *empty = lb_file_text(path.text, error);
    const char *place = empty ? strstr(empty, DATA_ELEMENT) : NULL;
    char *text = NULL;
    if (place) {
        size_t size = 0;
        FILE *out = open_memstream(&text, &size);
        place += strlen(DATA_ELEMENT);
        fwrite(empty, 1, (size_t)(place - empty), out);
        json_dump_callback(data, put_escaped, out, JSON_COMPACT);
        fputs(place, out);
        fclose(out);
    } else {
        lb_fail(error, "%s is missing or damaged; install lambdabed again", path.text);
    }
    free(empty);
    return text;
}
