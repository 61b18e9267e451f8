/* Lines of GDB's machine interface. No I/O. */
#pragma once

#include "common/json.h"

#define LB_MI_DEEPEST 32

/* A line becomes {"kind": "^done", "*stopped", "=thread-created", ..., and its results}; a stream's
 * becomes {"kind": "~", "text"}. All values are strings, and lists lose their members' names. NULL
 * for the prompt, and for anything else. */
json_t *lb_mi_parse(const char *line);

/* In quotes, as one argument of a command. The caller frees it. */
char *lb_mi_quote(const char *text);

/* A member's string as a number; 0 if it is missing. */
long lb_mi_number(const json_t *object, const char *key);
