#include "scheduler/ranges.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/printable.h"

char *lb_ranges_text(const bool *set, size_t ranks)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    for (size_t rank = 0; rank < ranks; rank++) {
        bool begins = set[rank] && (rank == 0 || !set[rank - 1]);
        if (begins)
            fprintf(out, "%s%zu", ftell(out) ? "," : "", rank);
        else if (set[rank] && (rank + 1 == ranks || !set[rank + 1]))
            fprintf(out, "-%zu", rank);
    }
    fclose(out);
    return text;
}

static bool take_number(const char **at, size_t *number)
{
    char *end = NULL;
    *at += strspn(*at, " ");
    if (!isdigit((unsigned char)**at))
        return false;
    *number = strtoull(*at, &end, 10);
    *at = end + strspn(end, " ");
    return true;
}

bool lb_ranges_parse(const char *text, bool *set, size_t ranks, lb_error *error)
{
    bool all = strcasecmp(text, "all") == 0;
    memset(set, all, ranks);
    for (const char *at = text; !all; at++) {
        size_t first = 0;
        bool ok = take_number(&at, &first);
        size_t last = first;
        if (ok && *at == '-') {
            at++;
            ok = take_number(&at, &last);
        }
        if (!ok || last < first || (*at && *at != ','))
            return lb_bad_input(error, "'%s' is no set of ranks; write it as 0-3,8 or all",
                                LB_SHOWN(text));
        if (last >= ranks)
            return lb_bad_input(error, "'%s' goes beyond the job, whose ranks are 0 to %zu",
                                LB_SHOWN(text), ranks - 1);
        memset(set + first, true, last - first + 1);
        if (!*at)
            break;
    }
    return true;
}

void lb_ranges_print_groups(FILE *out, char *const *texts, size_t ranks)
{
    bool *shown = lb_calloc(ranks, sizeof *shown);
    bool *alike = lb_calloc(ranks, sizeof *alike);
    for (size_t first = 0; first < ranks; first++) {
        if (shown[first] || !texts[first])
            continue;
        for (size_t rank = 0; rank < ranks; rank++) {
            alike[rank] = texts[rank] && strcmp(texts[rank], texts[first]) == 0;
            shown[rank] |= alike[rank];
        }
        char *set = lb_ranges_text(alike, ranks);
        fprintf(out, "[%s] %s\n", set, texts[first]);
        free(set);
    }
    free(shown);
    free(alike);
}
