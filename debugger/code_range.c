#include "debugger/code_range.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/abi/virtual_time.h"

/* The first executable mapping whose line has this text, and that has the location if there is one.
 */
static lb_code_range find_code(pid_t process, const char *name, const lb_mi_location *location)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", process);
    FILE *maps = fopen(path, "re");
    lb_code_range code = {0};
    char *line = NULL;
    for (size_t room = 0; maps && !code.end && getline(&line, &room, maps) > 0;) {
        if (!strstr(line, " r-xp ") || !strstr(line, name))
            continue;
        char *at = NULL;
        lb_code_range found = {.first = strtoull(line, &at, 16)};
        found.end = strtoull(at + 1, NULL, 16);
        if (!location || lb_code_contains(found, location))
            code = found;
    }
    free(line);
    if (maps)
        (void)fclose(maps);
    return code;
}

lb_code_range lb_clock_code_of(pid_t process)
{
    return find_code(process, "/" LB_CLOCK_LIBRARY, NULL);
}

lb_code_range lb_code_around(pid_t process, const lb_mi_location *location)
{
    return find_code(process, "", location);
}

bool lb_code_contains(lb_code_range code, const lb_mi_location *location)
{
    uint64_t address = location->address ? strtoull(location->address, NULL, 16) : 0;
    return code.first <= address && address < code.end;
}
