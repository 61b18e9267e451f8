#include "clock/preload/vdso.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "clock/preload/machine.h"

#define PAGE_SIZE 4096
#define MAX_VDSO_SIZE 65536

static bool is_vdso_reader(const void *address)
{
    Dl_info found;
    return (uintptr_t)address - getauxval(AT_SYSINFO_EHDR) < MAX_VDSO_SIZE &&
           dladdr(address, &found) && found.dli_sname && found.dli_saddr == address &&
           strstr(found.dli_sname, "clock_gettime");
}

/* The layout of the loader's constants changes with its version, so they are searched. */
lb_clock_reader **lb_vdso_find(void)
{
    static lb_clock_reader **pointer;
    void **constants = pointer ? NULL : dlsym(RTLD_DEFAULT, "_rtld_global_ro");
    ElfW(Sym) *symbol = NULL;
    if (!constants || !dladdr1(constants, &(Dl_info){0}, (void **)&symbol, RTLD_DL_SYMENT) ||
        !symbol)
        return pointer;
    for (size_t i = 0; i < symbol->st_size / sizeof *constants && !pointer; i++)
        if (is_vdso_reader(constants[i]))
            pointer = (lb_clock_reader **)&constants[i];
    return pointer;
}

void lb_vdso_replace(lb_clock_reader *replacement)
{
    lb_clock_reader **pointer = lb_vdso_find();
    uintptr_t page = (uintptr_t)pointer / PAGE_SIZE * PAGE_SIZE;
    if (!pointer || lb_syscall(SYS_mprotect, page, PAGE_SIZE, PROT_READ | PROT_WRITE) < 0)
        return;
    *pointer = replacement;
    lb_syscall(SYS_mprotect, page, PAGE_SIZE, PROT_READ);
}
