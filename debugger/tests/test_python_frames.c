/* Reading Python's frames, from a real location table and from memory that makes no sense. */
#include <errno.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/tests/unit.h"
#include "debugger/python_frames.h"

static void instructions_have_the_lines_that_python_gives_them(void **state)
{
    (void)state;
    /* The co_linetable and co_positions of a function with a long gap, and a line that goes back.
     */
    static const uint8_t table[] = {128, 0, 216, 8,   9, 128, 65, 240, 68,  3, 0, 13, 14,
                                    224, 6, 7,   240, 5, 2,   12, 9,   240, 0, 2, 5,  9};
    static const long lines[] = {1, 2, 2, 100, 102, 100, 100};
    for (size_t i = 0; i < LB_COUNT(lines); i++)
        assert_int_equal(lb_python_line(table, sizeof table, 1, (long)i), lines[i]);
    assert_int_equal(lb_python_line(table, sizeof table, 7, -1), 7);
}

/* Most words point back into the heap, so lists have cycles and strings have any size. */
static void a_corrupt_heap_gives_a_bounded_stack(void **state)
{
    (void)state;
    if (process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) < 0 && errno == ENOSYS)
        skip(); /* qemu-user lacks this system call. */
    static uint64_t heap[4096];
    uint64_t seed = 5;
    uint64_t version = 0x030b02f0;
    lb_python python = {getpid(), (uintptr_t)heap, (uintptr_t)&version};
    lb_python_frame frames[4];
    size_t total = 0;
    for (int round = 0; round < 60; round++) {
        for (size_t i = 0; i < LB_COUNT(heap); i++)
            heap[i] = unit_random(&seed) % 4 ? (uintptr_t)&heap[unit_random(&seed) % 2048]
                                             : 36 + 4 * (unit_random(&seed) % 2);
        size_t count = lb_python_frames(python, 36, frames, LB_COUNT(frames));
        assert_in_range(count, 0, LB_COUNT(frames));
        for (size_t i = 0; i < count; i++, total++) {
            free(frames[i].function);
            free(frames[i].file);
        }
        version = 0x030c00f0;
        assert_int_equal(lb_python_frames(python, 36, frames, LB_COUNT(frames)), 0);
        version = 0x030b02f0;
    }
    assert_true(total > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instructions_have_the_lines_that_python_gives_them),
        cmocka_unit_test(a_corrupt_heap_gives_a_bounded_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
