#include "testbed/quota.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "testbed/files.h"

/* 0 where the file is missing, or has a word in that place. */
static double number_in(const char *folder, const char *name, bool second)
{
    char *text = lb_file_tail(lb_path_of("%s/%s", folder, name).text, 1);
    double number = strtod(text + (second ? strcspn(text, " ") : 0), NULL);
    free(text);
    return number;
}

static double quota_of(const char *folder, bool unified)
{
    double time = number_in(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", false);
    double period = number_in(folder, unified ? "cpu.max" : "cpu.cfs_period_us", unified);
    return time > 0 && period > 0 ? time / period : INFINITY;
}

/* A container may see its own group as the root, under a path that is the machine's. */
static double quota_upwards(const char *root, char *group, bool unified)
{
    double cores = INFINITY;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        cores = fmin(cores, quota_of(lb_path_of("%s%s", root, group).text, unified));
    }
    return cores;
}

double lb_quota(const char *membership, const char *mounts)
{
    double cores = INFINITY;
    FILE *file = fopen(membership, "re");
    for (char line[PATH_MAX]; file && fgets(line, sizeof line, file);) {
        char *group = strchr(line, '/');
        if (group && strncmp(line, "0::", 3) == 0)
            cores = fmin(cores, quota_upwards(mounts, group, true));
        else if (group && (strstr(line, ":cpu:") || strstr(line, ":cpu,")))
            cores = fmin(cores, quota_upwards(lb_path_of("%s/cpu", mounts).text, group, false));
    }
    if (file)
        fclose(file);
    return cores;
}

double lb_cores_allowed(void)
{
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
    return fmin(count, lb_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}
