/* Helps to word a message about something that a user typed. */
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

/* A user's text, fit to be shown: control characters and bytes that are not UTF-8 become '?',
 * and a text too long for the buffer (of at least 4 bytes) ends in "...". Returns the buffer. */
char *lb_printable(const char *text, char *buffer, size_t size);

/* The same in a buffer that lasts to the end of the enclosing block. */
#define LB_SHOWN(text) lb_printable((text), (char[64]){0}, 64)
#define LB_SHOWN_PATH(text) lb_printable((text), (char[512]){0}, 512)
