#include "common/printable.h"

#include <stdbool.h>
#include <string.h>

/* The bytes in the printable UTF-8 character at the start of the text, or 0 if there is none. */
static size_t printable_length(const unsigned char *text)
{
    static const unsigned first_code[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (text[0] < 0x80)
        return text[0] >= ' ' && text[0] != 0x7f;
    if (text[0] < 0xc0 || text[0] > 0xf7)
        return 0;
    size_t length = 2 + (text[0] >= 0xe0) + (text[0] >= 0xf0);
    unsigned code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= first_code[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

char *lb_printable(const char *text, char *buffer, size_t size)
{
    const char *suffix = strnlen(text, size) < size ? "" : "...";
    size_t room = size - 1 - strlen(suffix);
    size_t used = 0;
    while (text[used]) {
        size_t length = printable_length((const unsigned char *)text + used);
        size_t step = length ? length : 1;
        if (used + step > room)
            break;
        memcpy(buffer + used, length ? text + used : "?", step);
        used += step;
    }
    memcpy(buffer + used, suffix, strlen(suffix) + 1);
    return buffer;
}
