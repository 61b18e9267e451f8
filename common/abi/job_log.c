#include "common/abi/job_log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/log.h"
#include "common/memory.h"

typedef struct {
    lb_job_log_author author;
    json_t *facts;
} log_line;

// clang-format off
static const lb_record_type line_type = LB_RECORD_TYPE(log_line,
    LB_FIELD(log_line, author.label, .key = "label", .optional = true),
    LB_FIELD(log_line, author.job, .key = "job"),
    LB_FIELD(log_line, author.rank, .key = "rank"),
    LB_FIELD(log_line, author.host, .key = "host"),
    LB_FIELD(log_line, facts));
// clang-format on

/* The facts that describe a rank's job. Each is 0 until the rank has recorded it. */
typedef struct {
    uint32_t id, thread;
    lb_time started, finished;
    char *mpi;
} job_facts;

// clang-format off
static const lb_record_type job_facts_type = LB_RECORD_TYPE(job_facts,
    LB_FIELD(job_facts, id, .optional = true),
    LB_FIELD(job_facts, mpi, .optional = true),
    LB_FIELD(job_facts, thread, .optional = true),
    LB_FIELD(job_facts, started, .optional = true),
    LB_FIELD(job_facts, finished, .optional = true));

const lb_record_type lb_logged_dsm_type = LB_RECORD_TYPE(lb_logged_dsm,
    LB_FIELD(lb_logged_dsm, counts[0], .key = "read_hits"),
    LB_FIELD(lb_logged_dsm, counts[1], .key = "read_misses"),
    LB_FIELD(lb_logged_dsm, counts[2], .key = "write_hits"),
    LB_FIELD(lb_logged_dsm, counts[3], .key = "write_misses"),
    LB_FIELD(lb_logged_dsm, counts[4], .key = "read_stalls"),
    LB_FIELD(lb_logged_dsm, counts[5], .key = "write_stalls"),
    LB_FIELD(lb_logged_dsm, counts[6], .key = "full_stalls"),
    LB_FIELD(lb_logged_dsm, counts[7], .key = "messages"));

static const lb_record_type rank_type = LB_RECORD_TYPE(lb_logged_rank,
    LB_FIELD(lb_logged_rank, rank),
    LB_FIELD(lb_logged_rank, host),
    LB_FIELD(lb_logged_rank, payload_bytes, .nullable = true),
    LB_FIELD(lb_logged_rank, wire_bytes, .nullable = true),
    LB_FIELD(lb_logged_rank, relayed_bytes, .nullable = true),
    LB_FIELD(lb_logged_rank, sent_to, .optional = true),
    LB_FIELD(lb_logged_rank, setup, .optional = true),
    LB_POINTER_FIELD(lb_logged_rank, dsm, .type = &lb_logged_dsm_type, .optional = true));

static const lb_record_type path_part_type = LB_RECORD_TYPE(lb_path_part,
    LB_FIELD(lb_path_part, kind),
    LB_FIELD(lb_path_part, name),
    LB_FIELD(lb_path_part, seconds),
    LB_FIELD(lb_path_part, description));

/* Where two rows have one key, both are decoded and the later one is written. */
const lb_record_type lb_logged_job_type = LB_RECORD_TYPE(lb_logged_job,
    LB_POINTER_FIELD(lb_logged_job, id, .optional = true),
    LB_FIELD(lb_logged_job, mpi, .optional = true),
    LB_FIELD(lb_logged_job, began, .nullable = true),
    LB_FIELD(lb_logged_job, seconds, .nullable = true),
    LB_LIST_FIELD(lb_logged_job, critical_path, critical_path_count, .type = &path_part_type,
                  .optional = true, .nullable = true),
    LB_LIST_FIELD(lb_logged_job, ranks, rank_count, .type = &rank_type),
    LB_FIELD(lb_logged_job, ranks_json, .key = "ranks"));

static const lb_record_type list_type = LB_RECORD_TYPE(lb_job_list,
    LB_LIST_FIELD(lb_job_list, items, count, .key = "jobs", .type = &lb_logged_job_type));
// clang-format on

bool lb_job_log_append(const char *path, const lb_job_log_author *author, json_t *facts,
                       lb_error *error)
{
    json_t *json = facts ? lb_record_encode(&line_type, &(log_line){*author, facts}) : NULL;
    char *line = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    json_decref(facts);
    if (!line)
        return lb_fail(error, "cannot encode a line for the job log %s", path);
    size_t size = strlen(line);
    line[size++] = '\n';
    /* One write to a file opened for appending, so that ranks' lines never mix. */
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    bool written = fd >= 0 && write(fd, line, size) == (ssize_t)size;
    if (!written)
        lb_fail(error, "cannot write to the job log %s: %s", path, strerror(errno));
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
    /* Only 16 bits of a job id tell one mpirun from another, so ids collide. Open MPI 4.1's mpirun
     * also draws a random key, and the namespace of Open MPI 5's has its host and process id. */
    const char *namespace = getenv("PMIX_NAMESPACE");
    const char *key = getenv("OMPI_MCA_orte_precondition_transports");
    char *job = namespace ? lb_format("%s/%s", key ? key : "", namespace) : lb_format("%u", job_id);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    lb_job_log_author author = {getenv(LB_JOB_LOG_LABEL_VARIABLE), job, rank, host};
    lb_error error;
    if (!lb_job_log_append(path, &author, facts, &error))
        lb_log("lambda: %s; the report will lack rank %u", error.text, author.rank);
    free(job);
}

lb_time lb_job_log_first_start(const char *path)
{
    json_t *first = json_load_file(path, JSON_DISABLE_EOF_CHECK, NULL);
    job_facts facts = {0};
    lb_record_decode(&job_facts_type, json_object_get(first, "facts"), &facts, &(lb_error){0});
    json_decref(first);
    free(facts.mpi);
    return facts.started;
}

static json_t *child_object(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

/* `jobs` maps a job's name to an object that maps a rank's number to all of its facts so far. */
static void merge_line(json_t *jobs, const log_line *line)
{
    char key[16];
    snprintf(key, sizeof key, "%u", line->author.rank);
    json_t *facts = child_object(child_object(jobs, line->author.job), key);
    lb_logged_rank unmeasured = {line->author.rank, (char *)line->author.host, .payload_bytes = -1,
                                 .wire_bytes = -1, .relayed_bytes = -1};
    if (json_object_size(facts) == 0)
        json_object_update_new(facts, lb_record_encode(&rank_type, &unmeasured));
    json_object_update(facts, line->facts);
}

/* A line that does not decode is skipped, for a rank may be writing it at this moment. */
static json_t *merge_lines(FILE *file, const char *label)
{
    json_t *jobs = json_object();
    char *text = NULL;
    for (size_t room = 0; getline(&text, &room, file) > 0;) {
        json_t *json = json_loads(text, 0, NULL);
        log_line line = {0};
        lb_error error;
        if (!lb_record_decode(&line_type, json, &line, &error))
            lb_info("skipping a line of the job log: %s", error.text);
        else if (!label || (line.author.label && strcmp(line.author.label, label) == 0))
            merge_line(jobs, &line);
        lb_record_clear(&line_type, &line);
        json_decref(json);
    }
    free(text);
    return jobs;
}

static bool decode_ranks(json_t *by_number, lb_logged_job *job, lb_error *error)
{
    job->ranks = lb_calloc(json_object_size(by_number), sizeof *job->ranks);
    job->ranks_json = json_array();
    const char *key = NULL;
    json_t *facts = NULL;
    json_object_foreach (by_number, key, facts) {
        lb_logged_rank rank = {0};
        if (!lb_record_decode(&rank_type, facts, &rank, error))
            return false;
        size_t place = job->rank_count++;
        for (; place > 0 && job->ranks[place - 1].rank > rank.rank; place--)
            job->ranks[place] = job->ranks[place - 1];
        job->ranks[place] = rank;
        json_array_insert(job->ranks_json, place, facts);
    }
    return true;
}

/* Moves the facts that describe the job from its ranks to the job. */
static bool take_job_facts(lb_logged_job *job, lb_time origin, lb_error *error)
{
    lb_time first = LB_NEVER;
    lb_time last = 0;
    bool complete = true;
    for (size_t i = 0; i < job->rank_count; i++) {
        json_t *json = json_array_get(job->ranks_json, i);
        job_facts facts = {0};
        if (!lb_record_decode(&job_facts_type, json, &facts, error))
            return false;
        for (size_t k = 0; k < job_facts_type.field_count; k++)
            json_object_del(json, job_facts_type.fields[k].member);
        if (i == 0 && facts.id) {
            job->id = lb_malloc(sizeof *job->id);
            *job->id = facts.id;
        }
        if (job->mpi)
            free(facts.mpi);
        else
            job->mpi = facts.mpi;
        job->ranks[i].thread = facts.thread;
        complete = complete && facts.started && facts.finished && job->ranks[i].rank == i;
        first = MIN(first, facts.started);
        last = MAX(last, facts.finished);
    }
    job->started = first;
    job->finished = last;
    job->began = first ? (double)(first - origin) / LB_SECOND : NAN;
    job->seconds = complete ? (double)(last - first) / LB_SECOND : NAN;
    return true;
}

bool lb_job_log_read(const char *path, const char *label, lb_job_list *jobs, lb_error *error)
{
    *jobs = (lb_job_list){0};
    FILE *file = fopen(path, "re");
    if (!file)
        return lb_fail(error, "cannot read the job log %s: %s", path, strerror(errno));
    json_t *by_name = merge_lines(file, label);
    fclose(file);

    jobs->items = lb_calloc(json_object_size(by_name), sizeof *jobs->items);
    lb_time origin = lb_job_log_first_start(path);
    bool ok = true;
    const char *name = NULL;
    json_t *ranks = NULL;
    json_object_foreach (by_name, name, ranks) {
        lb_logged_job *job = &jobs->items[jobs->count++];
        ok = ok && decode_ranks(ranks, job, error) && take_job_facts(job, origin, error);
    }
    json_decref(by_name);
    if (ok)
        return true;
    lb_job_list_clear(jobs);
    return lb_fail(error, "in a rank's lines of the job log %s, %s", path, error->text);
}

void lb_job_list_clear(lb_job_list *jobs)
{
    lb_record_clear(&list_type, jobs);
}

/* The jobs are in order of starting, so only the part of a job after `covered` is new. */
double lb_job_list_seconds(const lb_job_list *jobs)
{
    double sum = 0;
    double covered = -INFINITY;
    for (size_t i = 0; i < jobs->count; i++) {
        const lb_logged_job *job = &jobs->items[i];
        double end = job->began + job->seconds;
        if (isnan(end))
            return NAN;
        sum += MAX(end - MAX(job->began, covered), 0);
        covered = MAX(covered, end);
    }
    return sum;
}

bool lb_job_list_runs_at(const lb_job_list *jobs, double seconds)
{
    for (size_t i = 0; i < jobs->count; i++) {
        const lb_logged_job *job = &jobs->items[i];
        double since = isnan(job->began) ? seconds : seconds - job->began;
        if (since >= 0 && (isnan(job->seconds) || since <= job->seconds))
            return true;
    }
    return false;
}
