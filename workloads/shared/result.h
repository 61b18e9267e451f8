/* A workload's result: one JSON object, from which the readable text is made too. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* A result that names its format, its workload and the number of ranks. The caller owns it. */
json_t *lb_result_new(const char *workload, int ranks);

void lb_result_integer(json_t *result, const char *key, int64_t value);
void lb_result_real(json_t *result, const char *key, double value); /* null unless finite */
void lb_result_triple(json_t *result, const char *key, const int value[3]);
void lb_result_checksum(json_t *result, uint64_t checksum); /* as 16 hexadecimal digits */

/* As text, a member takes one line, and an array of objects becomes a table. */
void lb_result_print(json_t *result, bool as_json, FILE *out);
