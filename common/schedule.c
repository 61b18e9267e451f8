#include "common/schedule.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define INTERRUPTS_COLUMN 7
#define STOLEN_COLUMN 8

lb_schedule lb_schedule_of(pid_t pid)
{
    char path[48] = "/proc/thread-self/schedstat";
    if (pid)
        snprintf(path, sizeof path, "/proc/%d/schedstat", pid);
    char line[96];
    lb_schedule schedule = {0};
    FILE *file = fopen(path, "re");
    if (file && fgets(line, sizeof line, file)) {
        char *rest = NULL;
        schedule.ran = strtoll(line, &rest, 10);
        schedule.waited = strtoll(rest, NULL, 10);
    }
    if (file)
        fclose(file);
    return schedule;
}

static lb_time of_all_cores(int wanted)
{
    char line[256];
    long long ticks = 0;
    FILE *file = fopen("/proc/stat", "re");
    if (file && fgets(line, sizeof line, file)) {
        char *rest = line + sizeof "cpu";
        for (int column = 0; column < wanted; column++)
            ticks = strtoll(rest, &rest, 10);
    }
    if (file)
        fclose(file);
    return ticks * (LB_SECOND / sysconf(_SC_CLK_TCK));
}

lb_time lb_schedule_stolen(void)
{
    return of_all_cores(STOLEN_COLUMN) / sysconf(_SC_NPROCESSORS_ONLN);
}

lb_time lb_schedule_interrupts(void)
{
    return of_all_cores(INTERRUPTS_COLUMN);
}
