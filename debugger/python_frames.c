#include "debugger/python_frames.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistr.h>

#include "common/memory.h"
#include "debugger/rank_memory.h"

#define MAX_THREADS 4096 /* and interpreters */
#define MAX_TEXT 4096
#define MAX_TABLE (1 << 24)

/* Offsets in CPython's structures. */
typedef struct {
    uint64_t runtime_interpreters, interpreter_next, interpreter_threads;
    uint64_t thread_next, thread_frame, thread_native_id;
    uint64_t frame_code, frame_previous, frame_instruction;
    uint64_t code_first_line, code_file, code_qualified_name, code_locations, code_instructions;
    uint64_t string_ascii_data, string_other_data;

    /* In 3.11, a thread points to its frame through a struct on the C stack, and a frame says that
     * a call of the evaluator began with it. In 3.13, a frame without code stands before that one.
     */
    uint64_t cframe_current, frame_is_entry;
    uint64_t frame_owner;
} layout;

static const layout layout_3_11 = {
    .runtime_interpreters = 40,
    .interpreter_next = 0,
    .interpreter_threads = 16,
    .thread_next = 8,
    .thread_frame = 56,
    .thread_native_id = 160,
    .frame_code = 32,
    .frame_previous = 48,
    .frame_instruction = 56,
    .code_first_line = 72,
    .code_file = 112,
    .code_qualified_name = 128,
    .code_locations = 136,
    .code_instructions = 184,
    .string_ascii_data = 48,
    .string_other_data = 72,
    .cframe_current = 8,
    .frame_is_entry = 68,
};

enum {
    OBJECT_LENGTH = 16, /* of bytes and strings */
    BYTES_DATA = 32,
    STRING_STATE = 32,
    OWNED_BY_C_STACK = 3, /* a frame's owner */
};

/* 3.13 states its offsets in a table of words at the start of _PyRuntime. */
static bool read_layout_3_13(lb_python python, layout *at)
{
    uint64_t table[44];
    if (!lb_memory_read(python.process, python.runtime, table, sizeof table) ||
        table[2]) /* It has no global lock, and so other headers on its objects. */
        return false;
    *at = (layout){
        .runtime_interpreters = table[5],
        .interpreter_next = table[8],
        .interpreter_threads = table[9],
        .thread_next = table[21],
        .thread_frame = table[23],
        .thread_native_id = table[25],
        .frame_previous = table[29],
        .frame_code = table[30],
        .frame_instruction = table[31],
        .frame_owner = table[33],
        .code_file = table[35],
        .code_qualified_name = table[37],
        .code_locations = table[38],
        .code_first_line = table[39],
        .code_instructions = table[43],
        .string_ascii_data = 40,
        .string_other_data = 56,
    };
    return true;
}

static bool find_layout(lb_python python, layout *at)
{
    uint64_t series = lb_memory_word(python.process, python.version) >> 16;
    *at = layout_3_11;
    return series == 0x030b || (series == 0x030d && read_layout_3_13(python, at));
}

/* The forms of a location table's entries that change the line. */
enum {
    ONE_LINE_FIRST = 10,
    ONE_LINE_LAST = 12,
    NO_COLUMNS = 13,
    LONG_FORM = 14,
};

static long signed_varint(const uint8_t *at, const uint8_t *end)
{
    uint64_t value = 0;
    for (unsigned shift = 0; at < end && shift < 32; shift += 6) {
        value |= (uint64_t)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return value & 1 ? -(long)(value >> 1) : (long)(value >> 1);
}

/* Only the first byte of an entry has its top bit set. It holds the entry's form, and the number of
 * instructions that it covers. */
long lb_python_line(const uint8_t *table, size_t size, long first_line, long instruction)
{
    long line = first_line;
    for (size_t i = 0; i < size && instruction >= 0; i++) {
        if (!(table[i] & 128))
            continue;
        int form = table[i] >> 3 & 15;
        if (form >= ONE_LINE_FIRST && form <= ONE_LINE_LAST)
            line += form - ONE_LINE_FIRST;
        else if (form == NO_COLUMNS || form == LONG_FORM)
            line += signed_varint(table + i + 1, table + size);
        instruction -= (table[i] & 7) + 1;
    }
    return line;
}

/* A string has 1, 2 or 4 bytes for each character. Python keeps a byte of a file's name that is not
 * UTF-8 as a surrogate. */
static char *string_at(pid_t process, const layout *at, uint64_t string)
{
    uint64_t state = lb_memory_word(process, string + STRING_STATE);
    size_t width = state >> 2 & 7;
    bool is_ascii = state >> 6 & 1;
    size_t length = MIN(lb_memory_word(process, string + OBJECT_LENGTH), MAX_TEXT);
    uint8_t units[4 * MAX_TEXT];
    if (width == 0 || width > 4 ||
        !lb_memory_read(process,
                        string + (is_ascii ? at->string_ascii_data : at->string_other_data), units,
                        length * width))
        return lb_strdup("??");
    uint8_t *text = lb_calloc(length + 1, 4);
    for (size_t i = 0, size = 0; i < length; i++) {
        ucs4_t character = 0;
        for (size_t k = 0; k < width; k++)
            character |= (ucs4_t)units[i * width + k] << 8 * k;
        int added = u8_uctomb(text + size, character, 4);
        if (added < 0)
            text[size] = (uint8_t)character;
        size += added < 0 ? 1 : (size_t)added;
    }
    return (char *)text;
}

static bool has_no_code(pid_t process, const layout *at, uint64_t frame)
{
    return at->frame_owner &&
           (uint8_t)lb_memory_word(process, frame + at->frame_owner) == OWNED_BY_C_STACK;
}

static bool is_entry(pid_t process, const layout *at, uint64_t frame)
{
    return at->frame_is_entry
               ? (uint8_t)lb_memory_word(process, frame + at->frame_is_entry)
               : has_no_code(process, at, lb_memory_word(process, frame + at->frame_previous));
}

static lb_python_frame frame_at(pid_t process, const layout *at, uint64_t frame)
{
    uint64_t code = lb_memory_word(process, frame + at->frame_code);
    uint64_t locations = lb_memory_word(process, code + at->code_locations);
    size_t size = MIN(lb_memory_word(process, locations + OBJECT_LENGTH), MAX_TABLE);
    uint8_t *table = lb_malloc(size + 1);
    if (!lb_memory_read(process, locations + BYTES_DATA, table, size))
        size = 0;
    uint64_t offset =
        lb_memory_word(process, frame + at->frame_instruction) - code - at->code_instructions;
    lb_python_frame found = {
        .function = string_at(process, at, lb_memory_word(process, code + at->code_qualified_name)),
        .file = string_at(process, at, lb_memory_word(process, code + at->code_file)),
        .line = lb_python_line(table, size,
                               (int32_t)lb_memory_word(process, code + at->code_first_line),
                               (long)offset / 2),
        .is_entry = is_entry(process, at, frame)};
    free(table);
    return found;
}

static uint64_t innermost_frame(lb_python python, const layout *at, pid_t thread)
{
    pid_t process = python.process;
    size_t seen = 0;
    for (uint64_t interpreter = lb_memory_word(process, python.runtime + at->runtime_interpreters);
         interpreter && ++seen < MAX_THREADS;
         interpreter = lb_memory_word(process, interpreter + at->interpreter_next))
        for (uint64_t state = lb_memory_word(process, interpreter + at->interpreter_threads);
             state && ++seen < MAX_THREADS;
             state = lb_memory_word(process, state + at->thread_next)) {
            uint64_t frame = lb_memory_word(process, state + at->thread_frame);
            if (at->cframe_current)
                frame = lb_memory_word(process, frame + at->cframe_current);
            if (frame && lb_memory_word(process, state + at->thread_native_id) == (uint64_t)thread)
                return frame;
        }
    return 0;
}

size_t lb_python_frames(lb_python python, pid_t thread, lb_python_frame *frames, size_t room)
{
    layout at;
    if (!find_layout(python, &at))
        return 0;
    size_t count = 0;
    size_t skipped = 0;
    for (uint64_t frame = innermost_frame(python, &at, thread);
         frame && count < room && skipped <= room;
         frame = lb_memory_word(python.process, frame + at.frame_previous))
        if (has_no_code(python.process, &at, frame))
            skipped++;
        else
            frames[count++] = frame_at(python.process, &at, frame);
    return count;
}
