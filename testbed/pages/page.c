#include "testbed/pages/page.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "testbed/pages/markup.h"

static const char style[] =
    "body{font:15px/1.5 sans-serif;color:#1f2933;max-width:1160px;margin:24px auto;padding:0 16px}"
    "h2{margin:28px 0 4px;font-size:18px}figure{margin:0}figure div{overflow-x:auto}"
    "figcaption{color:#52606d}button{margin-left:8px}"
    "table{border-collapse:collapse}td,th{text-align:left;padding:3px 18px 3px 0;border-bottom:1px "
    "solid #d9e2ec}"
    "pre{background:#f5f7fa;padding:10px;white-space:pre-wrap;overflow-wrap:anywhere}"
    ".good,.bad{padding:8px 14px;border-left:5px solid}"
    ".good{background:#ecfdf5;border-color:#047857}.bad{background:#fef2f2;border-color:#b91c1c}"
    ".bad ul{margin:4px 0}";

static const char script[] =
    "document.addEventListener('click', event => {\n"
    "  const name = event.target.dataset.save;\n"
    "  if (!name) return;\n"
    "  const svg = new "
    "XMLSerializer().serializeToString(event.target.closest('figure').querySelector('svg'));\n"
    "  const link = document.createElement('a');\n"
    "  link.href = URL.createObjectURL(new Blob([svg], {type: 'image/svg+xml'}));\n"
    "  link.download = name + '.svg';\n"
    "  link.click();\n"
    "});\n"
    "async function renew() {\n"
    "  try {\n"
    "    const text = await (await fetch(location.href)).text();\n"
    "    document.querySelector('main').replaceWith(new DOMParser().parseFromString(text, "
    "'text/html').querySelector('main'));\n"
    "    document.getElementById('stale').hidden = true;\n"
    "  } catch {\n"
    "    document.getElementById('stale').hidden = false;\n"
    "  }\n"
    "  plan();\n"
    "}\n"
    "function plan() {\n"
    "  const pause = Number(document.querySelector('main').dataset.pause);\n"
    "  if (pause) setTimeout(renew, 1000 * pause);\n"
    "}\n"
    "plan();\n";

LB_PRINTF(3, 0)
static void put_element(FILE *out, const char *tag, const char *text, va_list arguments)
{
    fprintf(out, "<%s>", tag);
    lb_markup_vprintf(out, text, arguments);
    fprintf(out, "</%s>\n", tag);
}

void lb_page_put(FILE *out, const char *tag, const char *text, ...)
{
    va_list arguments;
    va_start(arguments, text);
    put_element(out, tag, text, arguments);
    va_end(arguments);
}

void lb_page_begin(FILE *out, double pause, const char *title, ...)
{
    va_list arguments;
    va_start(arguments, title);
    char *text = lb_vformat(title, arguments);
    va_end(arguments);
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width\">\n<link rel=\"icon\" "
            "href=\"data:,\">\n<style>%s</style>\n",
            style);
    lb_page_put(out, "title", "%s", text);
    fprintf(out,
            "<p id=\"stale\" class=\"bad\" hidden>The dashboard does not answer, so this is out of "
            "date.</p>\n<main data-pause=\"%g\">\n",
            pause);
    lb_page_put(out, "h1", "%s", text);
    free(text);
}

void lb_page_end(FILE *out)
{
    fprintf(out, "</main>\n<script>\n%s</script>\n</html>\n", script);
}

void lb_page_verdict(FILE *out, bool good, const lb_strv *reasons, const char *text, ...)
{
    fprintf(out, "<div class=\"%s\">", good ? "good" : "bad");
    va_list arguments;
    va_start(arguments, text);
    put_element(out, "b", text, arguments);
    va_end(arguments);
    fputs(reasons->count ? "<ul>" : "", out);
    for (size_t i = 0; i < reasons->count; i++)
        lb_page_put(out, "li", "%s", reasons->items[i]);
    fputs(reasons->count ? "</ul></div>\n" : "</div>\n", out);
}

void lb_page_figure_begin(FILE *out, const char *name, const char *caption, ...)
{
    fputs("<figure><figcaption>", out);
    va_list arguments;
    va_start(arguments, caption);
    lb_markup_vprintf(out, caption, arguments);
    va_end(arguments);
    fprintf(out, "<button data-save=\"%s\">Save as SVG</button></figcaption><div>\n", name);
}

void lb_page_figure_end(FILE *out)
{
    fputs("</div></figure>\n", out);
}

char *lb_page_shell_line(const lb_strv *command)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=+,./:@%";
    char *line = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&line, &size);
    for (size_t i = 0; i < command->count; i++) {
        const char *at = command->items[i];
        const char *quote = *at && !at[strspn(at, plain)] ? "" : "'";
        fprintf(out, "%s%s", i ? " " : "", quote);
        for (; *at; at++)
            fprintf(out, *at == '\'' ? "'\\'%c" : "%c", *at);
        fputs(quote, out);
    }
    fclose(out);
    return line;
}

lb_quantity lb_page_dilation(const char *prefix, double dilation)
{
    lb_quantity shown = {""};
    if (dilation > 1)
        snprintf(shown.text, sizeof shown.text, "%s %g", prefix, dilation);
    return shown;
}
