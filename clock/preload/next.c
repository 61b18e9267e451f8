#include "clock/preload/next.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#include "clock/preload/libraries.h"

static const struct link_map *object_at(void *address)
{
    struct dl_find_object found;
    return address && _dl_find_object(address, &found) == 0 ? found.dlfo_link_map : NULL;
}

/* Looks in the object and in what it needs, and not in this library. */
static void *function_for(const struct link_map *object, const char *name)
{
    void *handle = object ? dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *function = handle ? dlsym(handle, name) : NULL;
    if (handle)
        dlclose(handle);
    return object_at(function) == object_at(&lb_process) ? NULL : function;
}

static bool was_loaded_before(const struct link_map *one, const struct link_map *other)
{
    while (one && one != other)
        one = one->l_next;
    return one;
}

/* A library that was loaded privately, as by an interpreter, is found only through its user. The
 * loader prefers a global one that was there before. After a tail call the user is unknown. */
void *lb_next_function(const char *name, void *caller)
{
    lb_enter_library(name);
    void *function = dlsym(RTLD_NEXT, name);
    void *own = function_for(object_at(caller), name);
    if (own && !was_loaded_before(object_at(function), object_at(own)))
        function = own;
    for (const struct link_map *each = object_at(&lb_process); each && !function;
         each = each->l_next)
        function = function_for(each, name);
    lb_leave_library();
    if (function)
        return function;
    fprintf(stderr, "lambdabed: the program calls %s, but has loaded no library with it\n", name);
    _exit(127);
}

void *lb_rebind(lb_binding *binding, const char *name, void *caller)
{
    struct dl_find_object user = {0};
    _dl_find_object(caller, &user);
    *binding = (lb_binding){lb_next_function(name, caller), user.dlfo_map_start, user.dlfo_map_end};
    return binding->function;
}
