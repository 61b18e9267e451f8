#include "debugger/clock_code.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/abi/virtual_time.h"

lb_clock_code lb_clock_code_of(pid_t process)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", process);
    FILE *maps = fopen(path, "re");
    lb_clock_code code = {0};
    char *line = NULL;
    for (size_t room = 0; maps && !code.end && getline(&line, &room, maps) > 0;) {
        if (!strstr(line, " r-xp ") || !strstr(line, "/" LB_CLOCK_LIBRARY))
            continue;
        char *at = NULL;
        code.first = strtoull(line, &at, 16);
        code.end = strtoull(at + 1, NULL, 16);
    }
    free(line);
    if (maps)
        (void)fclose(maps);
    return code;
}

bool lb_is_clock_code(lb_clock_code code, const lb_mi_location *location)
{
    uint64_t address = location->address ? strtoull(location->address, NULL, 16) : 0;
    return code.first <= address && address < code.end;
}
