#include "debugger/lines.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"

#define READ_SIZE 16384

void lb_lines_fill(lb_lines *lines)
{
    lines->text = lb_realloc(lines->text, lines->size + READ_SIZE, 1);
    ssize_t size = read(lines->fd, lines->text + lines->size, READ_SIZE);
    lines->size += size > 0 ? (size_t)size : 0;
    lines->ended = size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN);
}

char *lb_lines_take(lb_lines *lines)
{
    if (lines->size == 0)
        return NULL;
    const char *end = memchr(lines->text, '\n', lines->size);
    if (!end && !lines->ended && lines->size < LB_LINES_MAX_LENGTH)
        return NULL;
    size_t length = end ? (size_t)(end - lines->text) : lines->size;
    char *line = lb_format("%.*s", (int)length, lines->text);
    length += end != NULL;
    lines->size -= length;
    memmove(lines->text, lines->text + length, lines->size);
    return line;
}
