#include "testbed/check/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/printable.h"
#include "common/text.h"

#define MAX_SHOWN 10 /* failed cases of a group, and as many skipped */

static const char *const outcomes[] = {"passed", "failed", "skipped", NULL};

static const lb_record_type case_type = LB_RECORD_TYPE(
    lb_suite_case, LB_FIELD(lb_suite_case, group), LB_FIELD(lb_suite_case, name),
    LB_FIELD(lb_suite_case, outcome, .names = outcomes), LB_FIELD(lb_suite_case, expected),
    LB_FIELD(lb_suite_case, observed), LB_FIELD(lb_suite_case, seconds));
const lb_record_type lb_suite_type =
    LB_RECORD_TYPE(lb_suite, LB_FIELD(lb_suite, name),
                   LB_LIST_FIELD(lb_suite, cases, case_count, .type = &case_type));

/* As lb_printable, but line by line, so that newlines stay. */
static char *clean_text(const char *text)
{
    char *copy = lb_strdup(text);
    lb_strv lines = {0};
    for (char *rest = copy; rest;)
        lb_strv_add(&lines, "%s", LB_SHOWN_PATH(strsep(&rest, "\n")));
    char *joined = lb_strv_join(lines.items, "\n");
    free(copy);
    lb_strv_clear(&lines);
    return joined;
}

lb_suite lb_suite_begin(const char *name, bool quiet)
{
    if (!quiet)
        printf("%s\n", LB_SHOWN_PATH(name));
    fflush(stdout);
    return (lb_suite){.name = clean_text(name), .quiet = quiet, .last_case = lb_now()};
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
    if (group)
        lb_info("%s: group %s", suite->name, group);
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

void lb_suite_add(lb_suite *suite, lb_case_outcome outcome, const char *name, const char *expected,
                  const char *observed, ...)
{
    va_list arguments;
    va_start(arguments, observed);
    char *text = lb_vformat(observed, arguments);
    va_end(arguments);
    lb_time now = lb_now();
    lb_suite_case one = {.group = lb_strdup(suite->group),
                         .name = clean_text(name),
                         .outcome = outcome,
                         .expected = clean_text(expected),
                         .observed = clean_text(text),
                         .seconds = (double)(now - suite->last_case) / LB_SECOND};
    free(text);
    suite->cases = lb_grown(suite->cases, suite->case_count, sizeof one);
    suite->cases[suite->case_count++] = one;
    suite->last_case = now;
    suite->failures += outcome == LB_FAILED;
    if (++suite->counts[outcome] > MAX_SHOWN || outcome == LB_PASSED || suite->quiet)
        return;
    printf("        %s: %s\n", outcomes[outcome], one.name);
    if (outcome == LB_FAILED)
        print_field("expected", one.expected);
    print_field(outcome == LB_FAILED ? "observed" : "because", one.observed);
}

/* To seven digits, in the largest of four units, each a thousand times the one before. */
static lb_quantity in_units(double number, const char *const units[4])
{
    lb_quantity quantity;
    int unit = 0;
    for (; unit < 3 && number >= 1000; unit++)
        number /= 1000;
    snprintf(quantity.text, sizeof quantity.text, "%.7g %s", number, units[unit]);
    return quantity;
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
    lb_quantity quantity;
    snprintf(quantity.text, sizeof quantity.text, "%.0f B", bytes);
    return quantity;
}

void lb_suite_compare(lb_suite *suite, const char *name, lb_value_range range, double number,
                      lb_quantity (*format)(double))
{
    lb_quantity min = format(range.min);
    lb_quantity max = format(range.max);
    lb_text expected = isinf(range.max) ? lb_sprintf("at least %s", min.text)
                       : range.min == 0 ? lb_sprintf("at most %s", max.text)
                                        : lb_sprintf("%s to %s", min.text, max.text);
    lb_suite_add(suite, lb_passed_if(number >= range.min && number <= range.max), name,
                 expected.text, "%s", format(number).text);
}
