#include "common/strv.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

static void append(lb_strv *strings, char *string)
{
    strings->items = lb_realloc(strings->items, strings->count + 2, sizeof *strings->items);
    strings->items[strings->count++] = string;
    strings->items[strings->count] = NULL;
}

void lb_strv_add(lb_strv *strings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(strings, lb_vformat(format, arguments));
    va_end(arguments);
}

void lb_strv_extend(lb_strv *strings, char *const *more)
{
    for (; more && *more; more++)
        append(strings, lb_strdup(*more));
}

void lb_strv_clear(lb_strv *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        free(strings->items[i]);
    free(strings->items);
    *strings = (lb_strv){0};
}

char *lb_strv_join(char *const *items, const char *separator)
{
    char *joined = lb_strdup("");
    for (size_t i = 0; items && items[i]; i++) {
        char *longer = lb_format("%s%s%s", joined, i ? separator : "", items[i]);
        free(joined);
        joined = longer;
    }
    return joined;
}

json_t *lb_bytes_to_json(const char *bytes)
{
    char *text = lb_malloc(2 * strlen(bytes));
    size_t size = 0;
    for (const unsigned char *at = (const unsigned char *)bytes; *at; at++) {
        if (*at >= 0x80)
            text[size++] = (char)(0xc0 | *at >> 6);
        text[size++] = (char)(*at & (*at >= 0x80 ? 0xbf : 0x7f));
    }
    json_t *string = json_stringn(text, size);
    free(text);
    return string;
}

char *lb_bytes_from_json(const json_t *string)
{
    char *bytes = lb_strdup(json_is_string(string) ? json_string_value(string) : "");
    char *end = bytes;
    for (const unsigned char *at = (const unsigned char *)bytes; *at; at++) {
        unsigned byte = *at;
        if (byte >= 0x80 && at[1])
            byte = byte << 6 | (*++at & 0x3fU);
        *end++ = (char)byte;
    }
    *end = '\0';
    return bytes;
}

json_t *lb_strv_to_json(char *const *items)
{
    json_t *array = json_array();
    for (; items && *items; items++)
        json_array_append_new(array, lb_bytes_to_json(*items));
    return array;
}

lb_strv lb_strv_from_json(const json_t *array)
{
    lb_strv strings = {0};
    for (size_t i = 0; i < json_array_size(array); i++)
        append(&strings, lb_bytes_from_json(json_array_get(array, i)));
    return strings;
}
