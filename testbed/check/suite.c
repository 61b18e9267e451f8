#include "testbed/check/suite.h"

#include <stdlib.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/suggest.h"
#include "testbed/pages/markup.h"

#define MAX_SHOWN 10 /* failed cases of a group, and as many skipped */

static const char *const outcomes[] = {"passed", "failed", "skipped"};

/* Lines are kept, and any other control character or bad byte is not. */
static json_t *clean_text(const char *text)
{
    char *copy = lb_strdup(text);
    lb_strv lines = {0};
    for (char *rest = copy; rest;)
        lb_strv_add(&lines, "%s", LB_SHOWN_PATH(strsep(&rest, "\n")));
    char *joined = lb_strv_join(lines.items, "\n");
    json_t *clean = json_string(joined);
    free(joined);
    free(copy);
    lb_strv_clear(&lines);
    return clean;
}

lb_suite lb_suite_begin(const char *name, bool quiet)
{
    if (!quiet)
        printf("%s\n", LB_SHOWN_PATH(name));
    fflush(stdout);
    return (lb_suite){json_pack("{so s[]}", "name", clean_text(name), "cases"), quiet,
                      .since = lb_now()};
}

void lb_suite_group(lb_suite *suite, const char *group)
{
    const size_t *counts = suite->counts;
    if (!suite->quiet && counts[LB_PASSED] + counts[LB_FAILED] + counts[LB_SKIPPED] > 0) {
        printf("  %-4s  %s: %zu passed",
               counts[LB_FAILED]   ? "FAIL"
               : counts[LB_PASSED] ? "ok"
                                   : "skip",
               suite->group, counts[LB_PASSED]);
        for (int outcome = LB_FAILED; outcome <= LB_SKIPPED; outcome++)
            if (counts[outcome])
                printf(", %zu %s", counts[outcome], outcomes[outcome]);
        putchar('\n');
        fflush(stdout);
    }
    suite->group = group;
    memset(suite->counts, 0, sizeof suite->counts);
}

static void print_field(const char *label, const char *text)
{
    printf("          %-9s ", label);
    for (; *text; text++)
        if (*text != '\n' || text[1])
            printf(*text == '\n' ? "%c                    " : "%c", *text);
    putchar('\n');
}

void lb_suite_add(lb_suite *suite, lb_outcome outcome, const char *name, const char *expected,
                   const char *observed, ...)
{
    va_list arguments;
    va_start(arguments, observed);
    char *text = lb_vformat(observed, arguments);
    va_end(arguments);
    json_t *one =
        json_pack("{ss so ss so so sf}", "group", suite->group, "name", clean_text(name), "outcome",
                  outcomes[outcome], "expected", clean_text(expected), "observed", clean_text(text),
                  "seconds", (double)(lb_now() - suite->since) / LB_SECOND);
    free(text);
    json_array_append_new(json_object_get(suite->json, "cases"), one);
    suite->since = lb_now();
    suite->failures += outcome == LB_FAILED;
    if (++suite->counts[outcome] > MAX_SHOWN || outcome == LB_PASSED || suite->quiet)
        return;
    printf("        %s: %s\n", outcomes[outcome], lb_json_text(one, "name"));
    if (outcome == LB_FAILED)
        print_field("expected", lb_json_text(one, "expected"));
    print_field(outcome == LB_FAILED ? "observed" : "because", lb_json_text(one, "observed"));
}

/* To seven digits, in the largest of four units, each a thousand times the one before. */
static lb_quantity in_units(double number, const char *const units[4])
{
    lb_quantity figure;
    int unit = 0;
    for (; unit < 3 && number >= 1000; unit++)
        number /= 1000;
    snprintf(figure.text, sizeof figure.text, "%.7g %s", number, units[unit]);
    return figure;
}

lb_quantity lb_rounded_rate(double rate)
{
    return in_units(rate, (const char *[]){"bit/s", "kbit/s", "Mbit/s", "Gbit/s"});
}

lb_quantity lb_rounded_time(double seconds)
{
    return in_units(seconds * LB_SECOND, (const char *[]){"ns", "us", "ms", "s"});
}

lb_quantity lb_rounded_bytes(double bytes)
{
    lb_quantity figure;
    snprintf(figure.text, sizeof figure.text, "%.0f B", bytes);
    return figure;
}

void lb_suite_compare(lb_suite *suite, const char *name, const json_t *range, double number,
                      lb_quantity (*format)(double))
{
    double min = json_number_value(json_array_get(range, 0));
    const json_t *max = json_array_get(range, 1);
    lb_quantity limit = format(json_number_value(max));
    lb_path expected = json_is_null(max) ? lb_path_of("at least %s", format(min).text)
                       : min == 0       ? lb_path_of("at most %s", limit.text)
                                          : lb_path_of("%s to %s", format(min).text, limit.text);
    bool holds = number >= min && (json_is_null(max) || number <= json_number_value(max));
    lb_suite_add(suite, lb_outcome_of(holds), name, expected.text, "%s", format(number).text);
}

static void put_attribute(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    lb_markup_text(out, value);
    putc('"', out);
}

static void put_case(FILE *out, const char *suite, const json_t *one)
{
    const char *outcome = lb_json_text(one, "outcome");
    char *both = lb_format("expected %s\nobserved %s", lb_json_text(one, "expected"),
                           lb_json_text(one, "observed"));
    fputs("    <testcase", out);
    put_attribute(out, "classname", lb_path_of("%s.%s", suite, lb_json_text(one, "group")).text);
    put_attribute(out, "name", lb_json_text(one, "name"));
    fprintf(out, " time=\"%.3f\">", json_number_value(json_object_get(one, "seconds")));
    if (strcmp(outcome, "skipped") == 0) {
        fputs("<skipped", out);
        put_attribute(out, "message", lb_json_text(one, "observed"));
        fputs("/>", out);
    } else {
        bool failed = strcmp(outcome, "failed") == 0;
        fputs(failed ? "<failure" : "<system-out", out);
        if (failed)
            put_attribute(out, "message", both);
        putc('>', out);
        lb_markup_text(out, both);
        fputs(failed ? "</failure>" : "</system-out>", out);
    }
    fputs("</testcase>\n", out);
    free(both);
}

static void put_suite(FILE *out, const json_t *suite)
{
    const json_t *cases = json_object_get(suite, "cases");
    size_t counts[LB_COUNT(outcomes)] = {0};
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        seconds += json_number_value(json_object_get(json_array_get(cases, i), "seconds"));
        for (size_t k = 0; k < LB_COUNT(outcomes); k++)
            counts[k] +=
                strcmp(lb_json_text(json_array_get(cases, i), "outcome"), outcomes[k]) == 0;
    }
    fputs("  <testsuite", out);
    put_attribute(out, "name", lb_json_text(suite, "name"));
    fprintf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\" time=\"%.3f\">\n",
            json_array_size(cases), counts[LB_FAILED], counts[LB_SKIPPED], seconds);
    for (size_t i = 0; i < json_array_size(cases); i++)
        put_case(out, lb_json_text(suite, "name"), json_array_get(cases, i));
    fputs("  </testsuite>\n", out);
}

void lb_suites_junit(FILE *out, const json_t *suites)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", out);
    for (size_t i = 0; i < json_array_size(suites); i++)
        put_suite(out, json_array_get(suites, i));
    fputs("</testsuites>\n", out);
}
