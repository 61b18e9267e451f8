/* Keeps Omni-Path's library from starting. Open MPI 5 and libfabric are linked to it, though no
 * emulated host has such a card.
 *
 * Its constructor measures the processor's cycle counter against the clock, by 800 short sleeps. On
 * our clock the result is nonsense, so it tries up to nine times, and then prints a warning. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/user.h>

#include "clock/preload/self.h"

/* The loader has made the entry read-only. */
static void clear(ElfW(Dyn) * entry)
{
    char *page = (char *)entry - (uintptr_t)entry % PAGE_SIZE;
    if (mprotect(page, PAGE_SIZE, PROT_READ | PROT_WRITE) == 0)
        entry->d_un.d_val = 0;
}

/* Every library calls gprof's hook, if there is one, just before the loader looks up its
 * constructors. That holds for those from dlopen too, as under Python. */
LB_EXPORTED void before_constructors(void) __asm__("__gmon_start__");

void before_constructors(void)
{
    struct dl_find_object caller;
    if (_dl_find_object(__builtin_return_address(0), &caller) != 0 ||
        !strstr(caller.dlfo_link_map->l_name, "/libpsm2.so."))
        return;
    for (ElfW(Dyn) *entry = caller.dlfo_link_map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_INIT_ARRAYSZ || entry->d_tag == DT_FINI_ARRAYSZ)
            clear(entry);
}
