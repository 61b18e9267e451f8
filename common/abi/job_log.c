#include "common/abi/job_log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"

bool lb_job_log_append(const char *path, const lb_job_log_author *author, json_t *facts,
                       lb_error *error)
{
    json_t *record =
        json_pack("{ss* ss sI ss so}", "label", author->label, "job", author->job, "rank",
                  (json_int_t)author->rank, "host", author->host, "facts", facts);
    char *line = json_dumps(record, JSON_COMPACT);
    json_decref(record);
    if (!line)
        return lb_fail(error, "cannot encode a record for the ledger %s", path);
    size_t size = strlen(line);
    line[size++] = '\n';
    /* One write to a file opened for appending, so that ranks' lines never mix. */
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    bool written = fd >= 0 && write(fd, line, size) == (ssize_t)size;
    if (!written)
        lb_fail(error, "cannot write to the ledger %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    free(line);
    return written;
}

void lb_job_log_record(uint32_t job_id, uint32_t rank, json_t *facts)
{
    const char *path = getenv(LB_JOB_LOG_VARIABLE);
    if (!path) {
        json_decref(facts);
        return;
    }
    /* Half of a job id tells one mpirun from another, which is too little; the key is random. */
    const char *key = getenv("OMPI_MCA_orte_precondition_transports");
    char *job = lb_format("%s/%u", key ? key : "", job_id);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    lb_job_log_author author = {getenv(LB_JOB_LOG_LABEL_VARIABLE), job, rank, host};
    lb_error error;
    if (!lb_job_log_append(path, &author, facts, &error))
        lb_log("lambda: %s; the report will lack rank %u", error.text, author.rank);
    free(job);
}

static json_t *member(json_t *object, const char *key, json_t *(*create)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, create());
    return json_object_get(object, key);
}

/* `jobs` maps a job's id to an object that maps a rank's number to its entry. */
static void merge_record(json_t *jobs, json_t *record, const char *wanted_label)
{
    const char *label = "";
    const char *job = NULL;
    const char *host = NULL;
    json_int_t rank = 0;
    json_t *facts = NULL;
    if (json_unpack(record, "{s?s ss sI ss so}", "label", &label, "job", &job, "rank", &rank,
                    "host", &host, "facts", &facts) != 0 ||
        (wanted_label && strcmp(label, wanted_label) != 0))
        return;
    char key[24];
    snprintf(key, sizeof key, "%lld", (long long)rank);
    json_t *entry = member(member(jobs, job, json_object), key, json_object);
    if (json_object_size(entry) == 0)
        json_object_update_new(entry, json_pack("{sI ss sn sn sn}", "rank", rank, "host", host,
                                                "payload_bytes", "wire_bytes", "relayed_bytes"));
    json_object_update(entry, facts);
}

static json_int_t number(const json_t *entry, const char *key)
{
    return json_integer_value(json_object_get(entry, key));
}

static json_t *ranks_in_order(json_t *by_number)
{
    json_t *ranks = json_array();
    const char *key = NULL;
    json_t *entry = NULL;
    json_object_foreach (by_number, key, entry) {
        size_t place = json_array_size(ranks);
        while (place > 0 &&
               number(json_array_get(ranks, place - 1), "rank") > number(entry, "rank"))
            place--;
        json_array_insert(ranks, place, entry);
    }
    return ranks;
}

/* A job lasts from the first rank's leaving MPI_Init to the last one's entering MPI_Finalize. */
static json_t *summarise_job(json_t *by_number, lb_time origin)
{
    json_t *ranks = ranks_in_order(by_number);
    lb_time first = LB_NEVER;
    lb_time last = 0;
    bool complete = true;
    json_t *id = json_incref(json_object_get(json_array_get(ranks, 0), "id"));
    size_t index = 0;
    json_t *entry = NULL;
    json_array_foreach (ranks, index, entry) {
        lb_time started = number(entry, "started");
        lb_time finished = number(entry, "finished");
        complete = complete && started && finished && number(entry, "rank") == (json_int_t)index;
        first = started < first ? started : first;
        last = finished > last ? finished : last;
        json_object_del(entry, "id");
        json_object_del(entry, "started");
        json_object_del(entry, "finished");
    }
    json_t *seconds = complete ? json_real((double)(last - first) / LB_SECOND) : json_null();
    return json_pack("{so* so so so}", "id", id, "began",
                     first ? json_real((double)(first - origin) / LB_SECOND) : json_null(),
                     "seconds", seconds, "ranks", ranks);
}

lb_time lb_job_log_first_start(const char *path)
{
    json_t *first = json_load_file(path, JSON_DISABLE_EOF_CHECK, NULL);
    lb_time started = number(json_object_get(first, "facts"), "started");
    json_decref(first);
    return started;
}

json_t *lb_job_log_jobs(const char *path, const char *label, lb_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        lb_fail(error, "cannot read the ledger %s: %s", path, strerror(errno));
        return NULL;
    }
    json_t *by_id = json_object();
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        json_t *record = json_loads(line, 0, NULL);
        merge_record(by_id, record, label);
        json_decref(record);
    }
    free(line);
    fclose(file);

    json_t *jobs = json_array();
    const char *id = NULL;
    json_t *job = NULL;
    lb_time origin = lb_job_log_first_start(path);
    json_object_foreach (by_id, id, job)
        json_array_append_new(jobs, summarise_job(job, origin));
    json_decref(by_id);
    return jobs;
}

/* Jobs without a beginning, as in older reports, are taken to follow each other. */
double lb_jobs_seconds(const json_t *jobs)
{
    double sum = 0;
    double end = 0;
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *began = json_object_get(json_array_get(jobs, i), "began");
        const json_t *seconds = json_object_get(json_array_get(jobs, i), "seconds");
        if (!json_is_number(seconds))
            return -1;
        double from = json_is_number(began) ? json_number_value(began) : end;
        end = i ? end : from;
        double to = from + json_number_value(seconds);
        sum += MAX(to - MAX(from, end), 0);
        end = MAX(end, to);
    }
    return sum;
}

bool lb_jobs_run_at(const json_t *jobs, double seconds)
{
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        double since =
            seconds - json_number_value(json_object_get(json_array_get(jobs, i), "began"));
        const json_t *length = json_object_get(json_array_get(jobs, i), "seconds");
        if (since >= 0 && (!json_is_number(length) || since <= json_number_value(length)))
            return true;
    }
    return false;
}
