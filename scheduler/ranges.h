/* Sets of ranks, as people read and type them: "0-3,8". A set is a bool for each rank. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "common/error.h"

/* The caller frees the text, which is empty for the empty set. */
char *lb_ranges_text(const bool *set, size_t ranks);

/* Also takes "all". */
bool lb_ranges_parse(const char *text, bool *set, size_t ranks, lb_error *error);

/* Prints each text once, after the ranks that have it: "[0-2] text". NULL is no text. */
void lb_ranges_print_groups(FILE *out, char *const *texts, size_t ranks);
