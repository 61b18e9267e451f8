#include "testbed/pages/page.h"

#include <stdlib.h>
#include <string.h>

#include "common/json.h"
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

void lb_page_put(FILE *out, const char *tag, const char *text, ...)
{
    va_list arguments;
    va_start(arguments, text);
    char *content = lb_vformat(text, arguments);
    va_end(arguments);
    fprintf(out, "<%s>", tag);
    lb_markup_text(out, content);
    fprintf(out, "</%s>\n", tag);
    free(content);
}

void lb_page_begin(FILE *out, const char *title, double pause)
{
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width\">\n<link rel=\"icon\" "
            "href=\"data:,\">\n<style>%s</style>\n",
            style);
    lb_page_put(out, "title", "%s", title);
    fprintf(out,
            "<p id=\"stale\" class=\"bad\" hidden>The dashboard does not answer, so this is out of "
            "date.</p>\n<main data-pause=\"%g\">\n",
            pause);
    lb_page_put(out, "h1", "%s", title);
}

void lb_page_end(FILE *out)
{
    fprintf(out, "</main>\n<script>\n%s</script>\n</html>\n", script);
}

void lb_page_verdict(FILE *out, bool good, const char *text, const json_t *reasons)
{
    fprintf(out, "<div class=\"%s\">", good ? "good" : "bad");
    lb_page_put(out, "b", "%s", text);
    fputs(json_array_size(reasons) ? "<ul>" : "", out);
    for (size_t i = 0; i < json_array_size(reasons); i++)
        if (json_is_string(json_array_get(reasons, i)))
            lb_page_put(out, "li", "%s", json_string_value(json_array_get(reasons, i)));
    fputs(json_array_size(reasons) ? "</ul></div>\n" : "</div>\n", out);
}

void lb_page_figure_begin(FILE *out, const char *name, const char *heading, const char *caption)
{
    lb_page_put(out, "h2", "%s", heading);
    fputs("<figure><figcaption>", out);
    lb_markup_text(out, caption);
    fprintf(out, "<button data-save=\"%s\">Save as SVG</button></figcaption><div>\n", name);
}

void lb_page_figure_end(FILE *out)
{
    fputs("</div></figure>\n", out);
}

char *lb_page_shell_line(const json_t *words)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=+,./:@%";
    char *line = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&line, &size);
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_is_string(json_array_get(words, i))
                               ? json_string_value(json_array_get(words, i))
                               : "";
        const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
        fprintf(out, "%s%s", i ? " " : "", quote);
        for (; *word; word++)
            fprintf(out, *word == '\'' ? "'\\%c'" : "%c", *word);
        fputs(quote, out);
    }
    fclose(out);
    return line;
}

lb_path lb_page_dilation(const json_t *stored, const char *words)
{
    double dilation = lb_json_number(stored, "dilation");
    return dilation > 1 ? lb_path_of("%s %g", words, dilation) : lb_path_of("%s", "");
}
