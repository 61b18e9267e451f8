#include "common/suggest.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum {
    MAX_WORD = 48,
    MIN_ABBREVIATION = 3,
};

static bool same_letter(const char *a, const char *b)
{
    return strncasecmp(a, b, 1) == 0;
}

/* Counts insertions, deletions, replacements and swaps of neighbours, ignoring letter case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[MAX_WORD + 1][MAX_WORD + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = cost[i - 1][j - 1] + !same_letter(&a[i - 1], &b[j - 1]);
            size_t shorter = MIN(cost[i - 1][j], cost[i][j - 1]);
            best = MIN(best, shorter + 1);
            if (i > 1 && j > 1 && same_letter(&a[i - 1], &b[j - 2]) &&
                same_letter(&a[i - 2], &b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

void lb_suggestion_offer(lb_suggestion *suggestion, const char *known)
{
    size_t typed_length = strlen(suggestion->typed);
    size_t known_length = strlen(known);
    if (typed_length > MAX_WORD || known_length > MAX_WORD)
        return;
    size_t shared = MIN(typed_length, known_length);
    size_t distance = edit_distance(suggestion->typed, typed_length, known, known_length);
    bool misspelt = distance < shared && distance <= (known_length + 2) / 3;
    bool abbreviated =
        shared >= MIN_ABBREVIATION && strncasecmp(suggestion->typed, known, shared) == 0;
    if ((misspelt || abbreviated) && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}

const char *lb_suggest(const char *typed, const char *const *known, size_t count)
{
    lb_suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < count; i++)
        lb_suggestion_offer(&suggestion, known[i]);
    return suggestion.best;
}
