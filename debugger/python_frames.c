#include "debugger/python_frames.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistr.h>

#include "common/memory.h"
#include "debugger/rank_memory.h"

#define SERIES 0x030b
#define MAX_THREADS 4096 /* and interpreters */
#define MAX_TEXT 4096
#define MAX_TABLE (1 << 24)

/* Offsets in CPython's structures, which stay the same throughout a series. */
enum {
    RUNTIME_INTERPRETERS = 40,
    INTERPRETER_NEXT = 0,
    INTERPRETER_THREADS = 16,
    THREAD_NEXT = 8,
    THREAD_CFRAME = 56,
    THREAD_NATIVE_ID = 160,
    CFRAME_CURRENT = 8,
    FRAME_CODE = 32,
    FRAME_PREVIOUS = 48,
    FRAME_INSTRUCTION = 56,
    FRAME_IS_ENTRY = 68,
    CODE_FIRST_LINE = 72,
    CODE_FILE = 112,
    CODE_QUALIFIED_NAME = 128,
    CODE_LOCATIONS = 136,
    CODE_INSTRUCTIONS = 184,
    OBJECT_LENGTH = 16, /* of bytes and strings */
    BYTES_DATA = 32,
    STRING_STATE = 32,
    STRING_ASCII_DATA = 48,
    STRING_OTHER_DATA = 72,
};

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
static char *string_at(pid_t process, uint64_t string)
{
    uint64_t state = lb_memory_word(process, string + STRING_STATE);
    size_t width = state >> 2 & 7;
    bool is_ascii = state >> 6 & 1;
    size_t length = MIN(lb_memory_word(process, string + OBJECT_LENGTH), MAX_TEXT);
    uint8_t units[4 * MAX_TEXT];
    if (width == 0 || width > 4 ||
        !lb_memory_read(process, string + (is_ascii ? STRING_ASCII_DATA : STRING_OTHER_DATA), units,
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

static lb_python_frame frame_at(pid_t process, uint64_t frame)
{
    uint64_t code = lb_memory_word(process, frame + FRAME_CODE);
    uint64_t locations = lb_memory_word(process, code + CODE_LOCATIONS);
    size_t size = MIN(lb_memory_word(process, locations + OBJECT_LENGTH), MAX_TABLE);
    uint8_t *table = lb_malloc(size + 1);
    if (!lb_memory_read(process, locations + BYTES_DATA, table, size))
        size = 0;
    uint64_t offset = lb_memory_word(process, frame + FRAME_INSTRUCTION) - code - CODE_INSTRUCTIONS;
    lb_python_frame found = {
        .function = string_at(process, lb_memory_word(process, code + CODE_QUALIFIED_NAME)),
        .file = string_at(process, lb_memory_word(process, code + CODE_FILE)),
        .line =
            lb_python_line(table, size, (int32_t)lb_memory_word(process, code + CODE_FIRST_LINE),
                           (long)offset / 2),
        .is_entry = (uint8_t)lb_memory_word(process, frame + FRAME_IS_ENTRY)};
    free(table);
    return found;
}

static uint64_t innermost_frame(lb_python python, pid_t thread)
{
    pid_t process = python.process;
    size_t seen = 0;
    for (uint64_t interpreter = lb_memory_word(process, python.runtime + RUNTIME_INTERPRETERS);
         interpreter && ++seen < MAX_THREADS;
         interpreter = lb_memory_word(process, interpreter + INTERPRETER_NEXT))
        for (uint64_t state = lb_memory_word(process, interpreter + INTERPRETER_THREADS);
             state && ++seen < MAX_THREADS; state = lb_memory_word(process, state + THREAD_NEXT)) {
            uint64_t frame = lb_memory_word(
                process, lb_memory_word(process, state + THREAD_CFRAME) + CFRAME_CURRENT);
            if (frame && lb_memory_word(process, state + THREAD_NATIVE_ID) == (uint64_t)thread)
                return frame;
        }
    return 0;
}

size_t lb_python_frames(lb_python python, pid_t thread, lb_python_frame *frames, size_t room)
{
    if (lb_memory_word(python.process, python.version) >> 16 != SERIES)
        return 0;
    size_t count = 0;
    for (uint64_t frame = innermost_frame(python, thread); frame && count < room;
         frame = lb_memory_word(python.process, frame + FRAME_PREVIOUS))
        frames[count++] = frame_at(python.process, frame);
    return count;
}
