#include "controller/planner/csv_reader.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/descriptors.h"
#include "common/memory.h"
#include "common/printable.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* Reads up to one byte beyond the limit. The file may be a pipe, whose size is unknown. */
static char *read_all(FILE *file, size_t *size)
{
    char *text = NULL;
    *size = 0;
    for (size_t room = 65536; *size <= LB_MAX_CSV_BYTES && !feof(file) && !ferror(file);
         room = room < LB_MAX_CSV_BYTES ? 2 * room : room + 1) {
        text = lb_realloc(text, room, 1);
        *size += fread(text + *size, 1, room - *size, file);
    }
    return text;
}

/* Stops at invalid UTF-16 and ends the text with '?', so that a cut number does not parse. */
static char *from_utf16(char *text, size_t *size)
{
    size_t room = 2 * *size;
    char *converted = lb_malloc(room);
    char *in = text;
    char *out = converted;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (iconv(converter, &in, size, &out, &room) == (size_t)-1)
        *out++ = '?';
    iconv_close(converter);
    free(text);
    *size = (size_t)(out - converted);
    return converted;
}

static bool begins(const char *text, size_t size, const char *mark)
{
    return size >= strlen(mark) && memcmp(text, mark, strlen(mark)) == 0;
}

char *lb_csv_load(const char *path, size_t *size, lb_error *error)
{
    FILE *file = lb_input_open(path);
    char *text = file ? read_all(file, size) : NULL;
    bool whole = text && !ferror(file) && *size <= LB_MAX_CSV_BYTES;
    if (!file || ferror(file))
        lb_bad_input(error, "%s: %s; give the path of a file that you can read",
                     LB_SHOWN_PATH(path), strerror(errno));
    else if (!whole)
        lb_bad_input(error, "%s: the file is too large; give the path of a file of at most 256 MiB",
                     LB_SHOWN_PATH(path));
    if (file)
        fclose(file);
    if (!whole) {
        free(text);
        return NULL;
    }
    if (begins(text, *size, "\xff\xfe") || begins(text, *size, "\xfe\xff"))
        return from_utf16(text, size);
    if (begins(text, *size, "\xef\xbb\xbf"))
        memmove(text, text + 3, *size -= 3);
    return text;
}

void lb_csv_begin(lb_csv *csv, const char *text, size_t size, char delimiter)
{
    csv->at = text;
    csv->end = text + size;
    csv->delimiter = delimiter;
    csv->next_line = 1;
    csv->line = csv->count = 0;
}

static bool skip(lb_csv *csv, char wanted)
{
    bool there = csv->at < csv->end && *csv->at == wanted;
    csv->at += there;
    return there;
}

/* Gives '\n' for any line ending, and for the end of the text. */
static char take(lb_csv *csv)
{
    if (csv->at == csv->end)
        return '\n';
    if (begins(csv->at, (size_t)(csv->end - csv->at), NO_BREAK_SPACE)) {
        csv->at += strlen(NO_BREAK_SPACE);
        return ' ';
    }
    char next = *csv->at++;
    if (next == '\r')
        skip(csv, '\n');
    if (next != '\r' && next != '\n')
        return (char)(next ? next : '?');
    csv->next_line++;
    return '\n';
}

/* Returns whether the row goes on. A quote that is never closed stays in the cell. */
static bool read_cell(lb_csv *csv, char *cell, size_t room)
{
    size_t length = 0;
    bool quoted = false;
    char next = take(csv);
    for (; quoted || (next != '\n' && next != csv->delimiter); next = take(csv)) {
        if (next == '"' && quoted && !skip(csv, '"'))
            quoted = false;
        else if (next == '"' && !quoted && length == 0 &&
                 memchr(csv->at, '"', (size_t)(csv->end - csv->at)))
            quoted = true;
        else if (length + 1 < room && (length > 0 || (next != ' ' && next != '\t')))
            cell[length++] = next;
        quoted = quoted && csv->at < csv->end;
    }
    while (length > 0 && (cell[length - 1] == ' ' || cell[length - 1] == '\t'))
        length--;
    cell[length] = '\0';
    return next != '\n';
}

bool lb_csv_next(lb_csv *csv)
{
    char surplus[1];
    for (csv->count = 0; csv->count == 0 && csv->at < csv->end;) {
        csv->line = csv->next_line;
        bool more = true;
        for (size_t column = 0; more; column++) {
            bool kept = column < LB_MAX_COLUMNS;
            char *cell = kept ? csv->cells[column] : surplus;
            more = read_cell(csv, cell, kept ? sizeof *csv->cells : sizeof surplus);
            csv->count = *cell ? column + 1 : csv->count;
        }
    }
    return csv->count > 0;
}
