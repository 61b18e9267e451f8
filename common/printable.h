/* Makes a user's text safe to quote in a message, so that it cannot control the terminal, break a
 * line or spoil JSON. */
#pragma once

#include <stddef.h>

/* A user's text, fit to be shown: control characters and bytes that are not UTF-8 become '?',
 * and a text too long for the buffer (of at least 4 bytes) ends in "...". Returns the buffer. */
char *lb_printable(const char *text, char *buffer, size_t size);

/* The same in a buffer that lasts to the end of the enclosing block. */
#define LB_SHOWN(text) lb_printable((text), (char[64]){0}, 64)
#define LB_SHOWN_PATH(text) lb_printable((text), (char[512]){0}, 512)
