/* Finds what a user may have meant by a mistyped word, for a "did you mean" in an error. */
#pragma once

#include <stddef.h>

/* Finds the known word that a typed one most likely stands for. Start from {.typed = word} and
 * offer each known word; `best` stays NULL unless one is close. The words are not copied. */
typedef struct {
    const char *typed;
    const char *best;
    size_t distance;
} lb_suggestion;

void lb_suggestion_offer(lb_suggestion *suggestion, const char *known);

/* The same over an array. */
const char *lb_suggest(const char *typed, const char *const *known, size_t count);
