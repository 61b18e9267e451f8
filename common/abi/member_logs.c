#include "common/abi/member_logs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

static lb_path members_folder(const char *log)
{
    return lb_path_of("%.*s" LB_STATE_MEMBERS, (int)(basename(log) - log), log);
}

lb_path lb_member_log(const char *log, uid_t member)
{
    return lb_path_of("%s/%u/%s", members_folder(log).text, member, basename(log));
}

lb_strv lb_member_logs(const char *log)
{
    lb_path folder = members_folder(log);
    lb_strv members = lb_folder_list(folder.text);
    lb_strv paths = {0};
    for (size_t i = 0; i < members.count; i++)
        lb_strv_add(&paths, "%s/%s/%s", folder.text, members.items[i], basename(log));
    lb_strv_clear(&members);
    return paths;
}

static int by_start(const void *one, const void *other)
{
    lb_time a = ((const lb_logged_job *)one)->started;
    lb_time b = ((const lb_logged_job *)other)->started;
    return (a > b) - (a < b);
}

static void put_in_order(lb_job_list *jobs)
{
    qsort(jobs->items, jobs->count, sizeof *jobs->items, by_start);
    lb_time origin = 0;
    for (lb_logged_job *job = jobs->items; job < jobs->items + jobs->count; job++) {
        origin = origin ? origin : job->started;
        job->began = job->started ? ((double)job->started - (double)origin) / LB_SECOND : NAN;
    }
}

bool lb_member_logs_add_jobs(const char *log, lb_job_list *jobs, lb_error *error)
{
    lb_strv paths = lb_member_logs(log);
    size_t own = jobs->count;
    bool complete = true;
    for (size_t i = 0; i < paths.count; i++) {
        lb_job_list more;
        complete &= lb_job_log_read(paths.items[i], NULL, &more, error);
        jobs->items = lb_realloc(jobs->items, jobs->count + more.count + 1, sizeof *jobs->items);
        for (size_t k = 0; k < more.count; k++)
            jobs->items[jobs->count++] = more.items[k];
        free(more.items);
    }
    if (jobs->count > own)
        put_in_order(jobs);
    lb_strv_clear(&paths);
    return complete;
}
