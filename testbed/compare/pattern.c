#include "testbed/compare/pattern.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/printable.h"

#define DIGITS "0123456789"
#define EXAMPLE "'Loop time of ([0-9.e+-]+)'"

static bool compile(const char *pattern, regex_t *compiled, lb_error *error)
{
    const char *shown = LB_SHOWN_PATH(pattern);
    if (strstr(pattern, "\\d"))
        return lb_bad_input(error, "the pattern '%s' has \\d, which POSIX lacks; write [0-9]",
                            shown);
    int fault = regcomp(compiled, pattern, REG_EXTENDED);
    if (fault) {
        char cause[128];
        regerror(fault, compiled, cause, sizeof cause);
        return lb_bad_input(error,
                            "the pattern '%s' is no regular expression: %s; write for "
                            "example " EXAMPLE,
                            shown, cause);
    }
    if (compiled->re_nsub > 0)
        return true;
    regfree(compiled);
    return lb_bad_input(error,
                        "the pattern '%s' has no group; put the number in parentheses, as "
                        "in " EXAMPLE,
                        shown);
}

bool lb_pattern_check(const char *pattern, lb_error *error)
{
    regex_t compiled;
    if (!compile(pattern, &compiled, error))
        return false;
    regfree(&compiled);
    return true;
}

/* Whether the number goes on to the left of `start`, or to the right of `end`, as in 1,234 and
 * 1:02. A row of dots or dashes before it is no part of it. */
static bool goes_on(const char *line, const char *start, const char *end)
{
    lb_text before = lb_sprintf("%3.*s", (int)MIN(start - line, 3), start - MIN(start - line, 3));
    return fnmatch("@(??[0-9]|?[!-]-|?[!.[:alpha:]].|?[0-9][eEdD:]|[0-9.][eEdD]+)", before.text,
                   FNM_EXTMATCH) == 0 ||
           (fnmatch("?[0-9],", before.text, 0) == 0 && strspn(start, DIGITS) == 3) ||
           (*end == ',' && strspn(end + 1, DIGITS) == 3 &&
            !memchr(start, '.', (size_t)(end - start))) ||
           (*end == ':' && strspn(end + 1, DIGITS) > 0);
}

static bool read_group(const char *line, regmatch_t group, double *number, lb_error *error)
{
    char *copy = lb_strdup(line);
    const char *start = copy + (group.rm_so < 0 ? 0 : group.rm_so);
    const char *end = copy + (group.rm_so < 0 ? 0 : group.rm_eo);
    char *parsed = NULL;
    start += strspn(start, " \t");
    *number = strtod(start, &parsed);
    if (parsed > start && tolower((unsigned char)*parsed) == 'd') {
        *parsed = 'e'; /* as Fortran writes an exponent */
        *number = strtod(start, &parsed);
    }
    bool whole = parsed > start && parsed <= end && parsed + strspn(parsed, " \t.") >= end &&
                 isfinite(*number) && !goes_on(copy, start, parsed);
    free(copy);
    if (whole)
        return true;
    lb_text taken =
        lb_sprintf("%.*s", group.rm_eo - group.rm_so, line + (group.rm_so < 0 ? 0 : group.rm_so));
    return lb_bad_input(error,
                        "the pattern's group takes '%s' from the line '%s', which is not a number "
                        "from its beginning to its end; correct the pattern",
                        LB_SHOWN(taken.text), LB_SHOWN_PATH(line));
}

bool lb_pattern_find(const char *pattern, const char *output, double *number, lb_error *error)
{
    regex_t compiled;
    if (!compile(pattern, &compiled, error))
        return false;
    char *lines = lb_strdup(output);
    const char *last = NULL;
    regmatch_t group = {0};
    for (char *rest = lines; rest;) {
        const char *line = strsep(&rest, "\r\n");
        regmatch_t matches[2];
        if (*line && regexec(&compiled, line, LB_COUNT(matches), matches, 0) == 0) {
            last = line;
            group = matches[1];
        }
    }
    bool found = last ? read_group(last, group, number, error)
                      : lb_bad_input(error,
                                     "no line of the command's standard output matches '%s'; "
                                     "correct the pattern, or have the command print its result",
                                     LB_SHOWN_PATH(pattern));
    free(lines);
    regfree(&compiled);
    return found;
}

lb_text lb_pattern_name(const char *pattern)
{
    const char *start = pattern + strspn(pattern, "^ *+");
    size_t length = strcspn(start, "\\.[(*+?{|$");
    while (length > 0 && strchr(" =:", start[length - 1]))
        length--;
    if (length > 3 && strncmp(start + length - 3, " of", 3) == 0)
        length -= 3;
    return length ? lb_sprintf("%.*s", (int)length, start) : lb_sprintf("value");
}
