#include "debugger/mi.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

static json_t *take_value(const char **at, int depth);

static char take_escape(const char **at)
{
    static const char letters[] = "abtnvfre";
    static const char meanings[] = "\a\b\t\n\v\f\r\033";
    int code = 0;
    int digits = 0;
    for (; digits < 3 && **at >= '0' && **at <= '7'; digits++)
        code = code * 8 + *(*at)++ - '0';
    if (digits)
        return (char)code;
    char letter = *(*at)++;
    if (strchr(letters, letter))
        return meanings[strchr(letters, letter) - letters];
    return letter;
}

/* A program's strings need not be UTF-8. */
static json_t *take_string(const char **at)
{
    size_t length = 0;
    const char *end = *at + 1;
    while (*end && *end != '"')
        end += *end == '\\' && end[1] ? 2 : 1;
    if (!*end)
        return NULL;
    char *text = lb_malloc((size_t)(end - *at));
    for (++*at; *at < end; length++) {
        text[length] = *(*at)++;
        if (text[length] == '\\')
            text[length] = take_escape(at);
    }
    ++*at;
    json_t *string = json_stringn_nocheck(text, length);
    free(text);
    return string;
}

static bool take_members(const char **at, char closing, json_t *into, int depth)
{
    while (**at != closing) {
        size_t length = strcspn(*at, "=\"{[");
        const char *name = *at;
        *at += (*at)[length] == '=' ? length + 1 : 0;
        json_t *value = take_value(at, depth + 1);
        if (!value)
            return false;
        if (json_is_array(into))
            json_array_append_new(into, value);
        else
            json_object_setn_new_nocheck(into, name, length, value);
        *at += **at == ',';
    }
    *at += closing != '\0';
    return true;
}

static json_t *take_value(const char **at, int depth)
{
    if (**at == '"')
        return take_string(at);
    if (depth > LB_MI_DEEPEST || (**at != '{' && **at != '['))
        return NULL;
    bool is_list = *(*at)++ == '[';
    json_t *value = is_list ? json_array() : json_object();
    if (take_members(at, is_list ? ']' : '}', value, depth))
        return value;
    json_decref(value);
    return NULL;
}

json_t *lb_mi_parse(const char *line)
{
    if (!*line || !strchr("^*=~@&", *line))
        return NULL;
    bool is_stream = line[1] == '"';
    size_t length = is_stream ? 1 : strcspn(line, ",");
    const char *at = line + length + (line[length] == ',');
    json_t *record = json_object();
    bool parsed = is_stream ? json_object_set_new(record, "text", take_string(&at)) == 0
                            : take_members(&at, '\0', record, 0);
    if (parsed && json_object_set_new(record, "kind", json_stringn(line, length)) == 0)
        return record;
    json_decref(record);
    return NULL;
}

char *lb_mi_quote(const char *text)
{
    char *quoted = lb_malloc(2 * strlen(text) + 3);
    char *at = quoted;
    for (*at++ = '"'; *text; text++) {
        if (strchr("\"\\\n\r", *text))
            *at++ = '\\';
        *at++ = (char)(*text == '\n' ? 'n' : *text == '\r' ? 'r' : *text);
    }
    memcpy(at, "\"", 2);
    return quoted;
}

long lb_mi_number(const json_t *object, const char *key)
{
    return strtol(lb_json_text(object, key), NULL, 0);
}
