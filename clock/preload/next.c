#include "clock/preload/next.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

/* A library that was loaded privately, as by an interpreter, is found only through its user. */
void *lb_next_function(const char *name, void *caller)
{
    void *function = dlsym(RTLD_NEXT, name);
    Dl_info user;
    void *handle =
        !function && dladdr(caller, &user) ? dlopen(user.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (handle) {
        function = dlsym(handle, name);
        dlclose(handle);
    }
    Dl_info own;
    if (function && dladdr(function, &user) && dladdr((void *)lb_next_function, &own) &&
        user.dli_fbase != own.dli_fbase)
        return function;
    fprintf(stderr, "lambdabed: the program calls %s, but has loaded no library with it\n", name);
    _exit(127);
}
