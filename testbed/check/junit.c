#include "testbed/check/junit.h"

#include <stdlib.h>

#include "common/memory.h"
#include "common/text.h"
#include "testbed/pages/markup.h"

static void put_attribute(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    lb_markup_text(out, value);
    putc('"', out);
}

static void put_case(FILE *out, const char *suite, const lb_suite_case *one)
{
    char *both = lb_format("expected %s\nobserved %s", one->expected, one->observed);
    fputs("    <testcase", out);
    put_attribute(out, "classname", lb_sprintf("%s.%s", suite, one->group).text);
    put_attribute(out, "name", one->name);
    fprintf(out, " time=\"%.3f\">", one->seconds);
    if (one->outcome == LB_SKIPPED) {
        fputs("<skipped", out);
        put_attribute(out, "message", one->observed);
        fputs("/>", out);
    } else {
        bool failed = one->outcome == LB_FAILED;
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

static void put_suite(FILE *out, const lb_suite *suite)
{
    size_t skipped = 0;
    double seconds = 0;
    for (size_t i = 0; i < suite->case_count; i++) {
        skipped += suite->cases[i].outcome == LB_SKIPPED;
        seconds += suite->cases[i].seconds;
    }
    fputs("  <testsuite", out);
    put_attribute(out, "name", suite->name);
    fprintf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\" time=\"%.3f\">\n",
            suite->case_count, suite->failures, skipped, seconds);
    for (size_t i = 0; i < suite->case_count; i++)
        put_case(out, suite->name, &suite->cases[i]);
    fputs("  </testsuite>\n", out);
}

void lb_junit_write(FILE *out, const lb_suite *suites, size_t count)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", out);
    for (size_t i = 0; i < count; i++)
        put_suite(out, &suites[i]);
    fputs("</testsuites>\n", out);
}
