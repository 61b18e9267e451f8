#include "clock/preload/self.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

lb_process_state lb_process;
_Thread_local lb_thread_clock lb_self;

void *lb_scratch_reserve(lb_scratch *scratch, size_t size)
{
    if (size <= scratch->room && scratch->bytes)
        return scratch->bytes;
    lb_scratch_release(scratch);
    size_t room = roundup(2 * size + 1, 4096);
    void *bytes = mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes != MAP_FAILED)
        *scratch = (lb_scratch){bytes, room};
    return scratch->bytes;
}

void lb_scratch_release(lb_scratch *scratch)
{
    if (scratch->bytes)
        lb_syscall(SYS_munmap, scratch->bytes, scratch->room);
    *scratch = (lb_scratch){0};
}

void lb_note_escape(const char *program, const char *what)
{
    lb_escapes *escapes = &lb_process.part->escapes;
    char *text = escapes->last;
    size_t room = sizeof escapes->last - 1;
    size_t first = strnlen(program, room / 2);
    size_t second = strnlen(what, room - first - 1);
    memcpy(text, program, first);
    text[first] = ' ';
    memcpy(text + first + 1, what, second);
    text[first + 1 + second] = '\0';
    struct timespec now = {0};
    lb_syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    escapes->real_time = lb_time_of(&now);
    escapes->user = (uint32_t)lb_syscall(SYS_getuid);
    escapes->count++;
}
