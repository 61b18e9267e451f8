/* Allocation that does not fail: without memory the process says so and aborts.
 * Sizes that come from outside are checked against a stated limit first. Release with free(). */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "common/error.h"

#define LB_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define LB_RETURNS_MEMORY __attribute__((returns_nonnull, warn_unused_result))

void *lb_malloc(size_t size) LB_RETURNS_MEMORY;
void *lb_calloc(size_t count, size_t size) LB_RETURNS_MEMORY;
void *lb_realloc(void *old, size_t count, size_t size) LB_RETURNS_MEMORY;
/* Makes room for one more item in an array of `count`. The array must have grown from NULL through
 * this function alone: its capacity is not stored, but doubles whenever `count` is a power of 2. */
void *lb_grown(void *old, size_t count, size_t size) LB_RETURNS_MEMORY;
char *lb_strdup(const char *text) LB_RETURNS_MEMORY;
char *lb_vformat(const char *format, va_list arguments) LB_PRINTF(1, 0) LB_RETURNS_MEMORY;
char *lb_format(const char *format, ...) LB_PRINTF(1, 2) LB_RETURNS_MEMORY;
