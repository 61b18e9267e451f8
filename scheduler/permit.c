#include "scheduler/permit.h"

#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/log.h"

typedef struct {
    uid_t user;
    char **hosts;
    size_t host_count;
} permit;

static const lb_record_type permit_type =
    LB_RECORD_TYPE(permit, LB_FIELD(permit, user), LB_LIST_FIELD(permit, hosts, host_count));

static lb_path path_of(const char *folder, uint32_t job)
{
    return lb_path_of("%s/permit-%u", folder, job);
}

void lb_permit_update(const char *folder, const lb_gang_job_record *job)
{
    lb_path path = path_of(folder, job->id);
    permit granted = {job->user, job->partition, job->partition_size};
    lb_error error;
    if (!job->partition || job->ended != LB_GANG_UNKNOWN)
        unlink(path.text);
    else if (!lb_file_replace_json(path.text, lb_record_encode(&permit_type, &granted),
                                   "a job's permit", &error))
        lb_log("%s", error.text);
}

bool lb_permit_allows(const char *folder, uint32_t job, uid_t user, const char *host)
{
    json_t *json = json_load_file(path_of(folder, job).text, 0, NULL);
    permit found = {0};
    bool is_users =
        json && lb_record_decode(&permit_type, json, &found, &(lb_error){0}) && found.user == user;
    bool has_host = !host;
    for (size_t i = 0; i < found.host_count && !has_host; i++)
        has_host = strcmp(found.hosts[i], host) == 0;
    lb_record_clear(&permit_type, &found);
    json_decref(json);
    return is_users && has_host;
}
