#include "topologies/model/yaml/document.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "common/descriptors.h"
#include "common/memory.h"
#include "common/printable.h"

#define NO_BREAK_SPACE "\u00a0"

typedef struct entry {
    lb_value value;
    char *anchor;
    size_t weight; /* the number of values in it, itself included; 0 until it is complete */
    struct entry *older;
} entry;

struct lb_document {
    lb_value *root;
    entry *newest;
};

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *path;
    const char *text;
    size_t size;
    size_t value_count;
    lb_document *document;
    lb_error *error;
} reader;

void lb_value_error(lb_error *error, const lb_value *value, const char *format, ...)
{
    char cause[sizeof error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    lb_error_set(error, true, "%s:%zu:%zu: %s", LB_SHOWN_PATH(value->path), value->line,
                 value->column, cause);
}

static lb_value place_of_mark(const reader *in, yaml_mark_t mark)
{
    return (lb_value){.path = in->path, .line = mark.line + 1, .column = mark.column + 1};
}

static bool refuse_event(const reader *in, const char *cause)
{
    lb_value place = place_of_mark(in, in->event.start_mark);
    return lb_bad_input_at(in->error, &place, "%s", cause);
}

/* libyaml knows only the byte offset of a fault in the encoding. */
static bool refuse_encoding(const reader *in)
{
    size_t offset = in->parser.problem_offset < in->size ? in->parser.problem_offset : in->size;
    lb_value place = {.path = in->path, .line = 1, .column = 1};
    for (size_t i = 0; i < offset; i++) {
        bool starts_character = in->text[i] && (in->text[i] & 0xc0) != 0x80;
        place.line += in->text[i] == '\n';
        place.column = in->text[i] == '\n' ? 1 : place.column + starts_character;
    }
    bool nul = in->parser.problem_value == 0;
    return lb_bad_input_at(in->error, &place, "%s; save the file as plain UTF-8 text",
                           nul ? "found a NUL byte" : in->parser.problem);
}

static bool line_has(const reader *in, size_t line, const char *part)
{
    const char *start = in->text;
    const char *end = in->text + in->size;
    for (; line > 0 && start < end; start++)
        line -= *start == '\n';
    const char *newline = memchr(start, '\n', (size_t)(end - start));
    return memmem(start, (size_t)((newline ? newline : end) - start), part, strlen(part)) != NULL;
}

/* Looks for characters that come with pasted text. A no-break space after a colon makes the parser
 * fail only on the next line, so the line before counts too. */
static const char *syntax_cure(const reader *in, size_t line)
{
    if (line_has(in, line, "```"))
        return "remove the Markdown fence";
    if (line_has(in, line, "\t"))
        return "this line has a tab: indent with spaces";
    if (line_has(in, line, NO_BREAK_SPACE) || (line > 0 && line_has(in, line - 1, NO_BREAK_SPACE)))
        return "this line or the one before has a no-break space: use plain spaces";
    return "check the indentation, the brackets, and that a space follows each colon";
}

static bool refuse_syntax(const reader *in)
{
    const yaml_parser_t *parser = &in->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return lb_fail(in->error, "out of memory while reading %s", LB_SHOWN_PATH(in->path));
    if (parser->error == YAML_READER_ERROR)
        return refuse_encoding(in);
    lb_value place = place_of_mark(in, parser->problem_mark);
    const char *cure = syntax_cure(in, parser->problem_mark.line);
    if (parser->context && parser->context_mark.line != parser->problem_mark.line)
        return lb_bad_input_at(in->error, &place, "not valid YAML: %s %s from line %zu; %s",
                               parser->problem, parser->context, parser->context_mark.line + 1,
                               cure);
    return lb_bad_input_at(in->error, &place, "not valid YAML: %s; %s", parser->problem, cure);
}

static bool advance(reader *in)
{
    yaml_event_delete(&in->event);
    return yaml_parser_parse(&in->parser, &in->event) || refuse_syntax(in);
}

static bool count_values(reader *in, size_t more)
{
    in->value_count += more;
    if (in->value_count <= LB_MAX_DOCUMENT_VALUES)
        return true;
    lb_value place = place_of_mark(in, in->event.start_mark);
    return lb_bad_input_at(in->error, &place,
                           "more than the limit of %d values, counting what aliases stand for; "
                           "check that this is a topology file",
                           LB_MAX_DOCUMENT_VALUES);
}

static bool read_alias(reader *in, lb_value **value)
{
    const char *name = (const char *)in->event.data.alias.anchor;
    for (entry *known = in->document->newest; known; known = known->older) {
        if (!known->anchor || strcmp(known->anchor, name) != 0)
            continue;
        if (!known->weight)
            return refuse_event(in, "this alias stands for a value that contains it; remove it");
        *value = &known->value;
        return count_values(in, known->weight);
    }
    return refuse_event(in, "this alias has no anchor; mark an earlier value with &NAME");
}

static char *trimmed(const char *text)
{
    static const char spaces[] = " \t\r\n";
    text += strspn(text, spaces);
    size_t length = strlen(text);
    while (length > 0 && strchr(spaces, text[length - 1]))
        length--;
    return lb_format("%.*s", (int)length, text);
}

static entry *add_entry(reader *in, lb_value_kind kind, const yaml_char_t *anchor, const char *text)
{
    entry *added = lb_calloc(1, sizeof *added);
    added->value = place_of_mark(in, in->event.start_mark);
    added->value.kind = kind;
    added->value.text = trimmed(text);
    added->anchor = anchor ? lb_strdup((const char *)anchor) : NULL;
    added->older = in->document->newest;
    in->document->newest = added;
    return added;
}

static bool has_no_tag(const reader *in, const yaml_char_t *tag)
{
    return !tag || refuse_event(in, "YAML tags have no meaning here; remove the word after '!'");
}

static bool read_scalar(reader *in, lb_value **value)
{
    const char *text = (const char *)in->event.data.scalar.value;
    if (strlen(text) != in->event.data.scalar.length)
        return refuse_event(in, "this text has a NUL character; remove it");
    bool nothing = in->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                   (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);
    entry *added = add_entry(in, nothing ? LB_VALUE_NOTHING : LB_VALUE_TEXT,
                             in->event.data.scalar.anchor, text);
    added->weight = 1;
    *value = &added->value;
    return has_no_tag(in, in->event.data.scalar.tag) && count_values(in, 1);
}

static bool read_value(reader *in, int depth, lb_value **value);

static bool read_collection(reader *in, int depth, lb_value **value)
{
    bool map = in->event.type == YAML_MAPPING_START_EVENT;
    const yaml_event_t *start = &in->event;
    entry *added = map ? add_entry(in, LB_VALUE_MAP, start->data.mapping_start.anchor, "")
                       : add_entry(in, LB_VALUE_LIST, start->data.sequence_start.anchor, "");
    lb_value *collection = *value = &added->value;
    if (depth > LB_MAX_DOCUMENT_DEPTH)
        return lb_bad_input_at(
            in->error, collection,
            "nested deeper than the limit of %d; check that this is a topology file",
            LB_MAX_DOCUMENT_DEPTH);
    size_t count_before = in->value_count;
    if (!has_no_tag(in, map ? start->data.mapping_start.tag : start->data.sequence_start.tag) ||
        !count_values(in, 1))
        return false;
    while (advance(in)) {
        if (in->event.type == YAML_MAPPING_END_EVENT || in->event.type == YAML_SEQUENCE_END_EVENT) {
            added->weight = in->value_count - count_before;
            return true;
        }
        collection->items =
            lb_realloc(collection->items, collection->count + 1, sizeof(lb_value *));
        if (!read_value(in, depth + 1, &collection->items[collection->count++]))
            return false;
    }
    return false;
}

/* Reads the value that the current event begins, and stops on its last event. */
static bool read_value(reader *in, int depth, lb_value **value)
{
    if (in->event.type == YAML_ALIAS_EVENT)
        return read_alias(in, value);
    if (in->event.type == YAML_SCALAR_EVENT)
        return read_scalar(in, value);
    return read_collection(in, depth, value);
}

/* Documents with nothing in them, as after a closing "---", do not count. */
static bool read_stream(reader *in)
{
    while (advance(in)) {
        if (in->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (in->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        lb_value place = place_of_mark(in, in->event.start_mark);
        lb_value *value = NULL;
        if (!advance(in) || !read_value(in, 1, &value))
            return false;
        if (value->kind == LB_VALUE_NOTHING)
            continue;
        if (in->document->root)
            return lb_bad_input_at(
                in->error, &place,
                "a second YAML document begins here; keep one topology in a file");
        in->document->root = value;
    }
    return false;
}

char *lb_document_load(const char *path, const char *what, size_t *size, lb_error *error)
{
    FILE *file = lb_input_open(path);
    /* One byte beyond the limit is enough for the parser to refuse the file. */
    char *text = file ? lb_malloc(LB_MAX_DOCUMENT_BYTES + 1) : NULL;
    *size = file ? fread(text, 1, LB_MAX_DOCUMENT_BYTES + 1, file) : 0;
    if (!file || ferror(file)) {
        lb_error_set(error, true, "%s: %s; give the path of %s file that you can read",
                     LB_SHOWN_PATH(path), errno == EISDIR ? "this is a folder" : strerror(errno),
                     what);
        free(text);
        text = NULL;
    }
    if (file)
        fclose(file);
    return text;
}

lb_document *lb_document_parse(const char *path, const char *text, size_t size, lb_error *error)
{
    if (size > LB_MAX_DOCUMENT_BYTES) {
        lb_error_set(error, true,
                     "%s: larger than the limit of %zu MiB; check that this is a topology file",
                     LB_SHOWN_PATH(path), LB_MAX_DOCUMENT_BYTES >> 20);
        return NULL;
    }
    reader in = {.path = path, .text = text, .size = size, .error = error};
    in.document = lb_calloc(1, sizeof *in.document);
    bool ok = yaml_parser_initialize(&in.parser) || refuse_syntax(&in);
    if (ok) {
        yaml_parser_set_input_string(&in.parser, (const unsigned char *)text, size);
        ok = read_stream(&in);
    }
    yaml_event_delete(&in.event);
    yaml_parser_delete(&in.parser);
    if (!ok) {
        lb_document_free(in.document);
        return NULL;
    }
    if (!in.document->root)
        in.document->root = &add_entry(&in, LB_VALUE_NOTHING, NULL, "")->value;
    return in.document;
}

const lb_value *lb_document_root(const lb_document *document)
{
    return document->root;
}

void lb_document_free(lb_document *document)
{
    while (document->newest) {
        entry *gone = document->newest;
        document->newest = gone->older;
        free(gone->value.items);
        free(gone->value.text);
        free(gone->anchor);
        free(gone);
    }
    free(document);
}
