#include "debugger/mi.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/record.h"

// clang-format off
#define OPTIONAL(T, name, mi_name) LB_FIELD(T, name, .key = (mi_name), .optional = true)

static const lb_record_type location_type = LB_RECORD_TYPE(lb_mi_location,
    OPTIONAL(lb_mi_location, address, "addr"),
    OPTIONAL(lb_mi_location, file, "file"),
    OPTIONAL(lb_mi_location, line, "line"));

static const lb_record_type frame_type = LB_RECORD_TYPE(lb_mi_frame,
    LB_FIELD(lb_mi_frame, level),
    LB_FIELD(lb_mi_frame, function, .key = "func"),
    OPTIONAL(lb_mi_frame, at.address, "addr"),
    OPTIONAL(lb_mi_frame, at.file, "file"),
    OPTIONAL(lb_mi_frame, at.line, "line"),
    OPTIONAL(lb_mi_frame, path, "fullname"),
    OPTIONAL(lb_mi_frame, library, "from"));

static const lb_record_type breakpoint_type = LB_RECORD_TYPE(lb_mi_breakpoint,
    LB_FIELD(lb_mi_breakpoint, number),
    OPTIONAL(lb_mi_breakpoint, pending, "pending"),
    OPTIONAL(lb_mi_breakpoint, condition, "cond"),
    OPTIONAL(lb_mi_breakpoint, at.address, "addr"),
    OPTIONAL(lb_mi_breakpoint, at.file, "file"),
    OPTIONAL(lb_mi_breakpoint, at.line, "line"),
    LB_LIST_FIELD(lb_mi_breakpoint, locations, location_count, .type = &location_type,
                  .optional = true));

static const lb_record_type thread_type = LB_RECORD_TYPE(lb_mi_thread,
    LB_FIELD(lb_mi_thread, target_id, .key = "target-id"));

static const lb_record_type change_type = LB_RECORD_TYPE(lb_mi_change,
    OPTIONAL(lb_mi_change, before, "old"),
    OPTIONAL(lb_mi_change, after, "new"));

static const lb_record_type record_type = LB_RECORD_TYPE(lb_mi_record,
    LB_FIELD(lb_mi_record, kind),
    OPTIONAL(lb_mi_record, text, "text"),
    OPTIONAL(lb_mi_record, message, "msg"),
    OPTIONAL(lb_mi_record, value, "value"),
    LB_POINTER_FIELD(lb_mi_record, breakpoint, .key = "bkpt", .type = &breakpoint_type,
                     .optional = true),
    LB_LIST_FIELD(lb_mi_record, frames, frame_count, .key = "stack", .type = &frame_type,
                  .optional = true),
    LB_LIST_FIELD(lb_mi_record, threads, thread_count, .type = &thread_type, .optional = true),
    OPTIONAL(lb_mi_record, id, "id"),
    OPTIONAL(lb_mi_record, thread_id, "thread-id"),
    OPTIONAL(lb_mi_record, group_id, "group-id"),
    OPTIONAL(lb_mi_record, signal_name, "signal-name"),
    OPTIONAL(lb_mi_record, breakpoint_number, "bkptno"),
    LB_POINTER_FIELD(lb_mi_record, watchpoint, .key = "wpt", .type = &breakpoint_type,
                     .optional = true),
    LB_POINTER_FIELD(lb_mi_record, change, .type = &change_type, .optional = true),
    OPTIONAL(lb_mi_record, ended_watchpoint, "wpnum"),
    OPTIONAL(lb_mi_record, exit_code, "exit-code"));
// clang-format on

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
    if (depth > LB_MI_MAX_DEPTH || (**at != '{' && **at != '['))
        return NULL;
    bool is_list = *(*at)++ == '[';
    json_t *value = is_list ? json_array() : json_object();
    if (take_members(at, is_list ? ']' : '}', value, depth))
        return value;
    json_decref(value);
    return NULL;
}

/* Tuples become objects, and lists become arrays that lose their members' names. A "value" is a
 * string, except for a watchpoint's, which is therefore renamed. */
static json_t *parse_tree(const char *line)
{
    if (!*line || !strchr("^*=~@&", *line))
        return NULL;
    bool is_stream = line[1] == '"';
    size_t length = is_stream ? 1 : strcspn(line, ",");
    const char *at = line + length + (line[length] == ',');
    json_t *record = json_object();
    bool parsed = is_stream ? json_object_set_new(record, "text", take_string(&at)) == 0
                            : take_members(&at, '\0', record, 0);
    if (json_is_object(json_object_get(record, "value"))) {
        json_object_set(record, "change", json_object_get(record, "value"));
        json_object_del(record, "value");
    }
    if (parsed && json_object_set_new(record, "kind", json_stringn(line, length)) == 0)
        return record;
    json_decref(record);
    return NULL;
}

lb_mi_record *lb_mi_parse(const char *line)
{
    json_t *tree = parse_tree(line);
    if (!tree)
        return NULL;
    lb_error error;
    lb_mi_record *record = lb_calloc(1, sizeof *record);
    bool decoded = lb_record_decode(&record_type, tree, record, &error);
    json_decref(tree);
    if (!decoded && *line != '^') {
        free(record);
        return NULL;
    }
    if (!decoded) {
        record->kind = lb_strdup("^error");
        record->message = lb_format("cannot read GDB's answer: %s", error.text);
    }
    return record;
}

void lb_mi_free(lb_mi_record *record)
{
    if (record)
        lb_record_clear(&record_type, record);
    free(record);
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

long lb_mi_number(const char *text)
{
    return text ? strtol(text, NULL, 10) : 0;
}
