#include "testbed/report/outcome.h"

#include <stdlib.h>
#include <string.h>

#include "common/abi/launch_log.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/process.h"
#include "scheduler/protocol.h"
#include "testbed/init/init.h"

/* A script may fail in the same way a thousand times. */
static void add_reason(json_t *reasons, lb_path text)
{
    json_t *reason = lb_bytes_to_json(text.text);
    bool known = false;
    for (size_t i = 0; i < json_array_size(reasons) && !known; i++)
        known = json_equal(json_array_get(reasons, i), reason);
    if (!known)
        json_array_append(reasons, reason);
    json_decref(reason);
}

static lb_path describe_status(const char *who, int status)
{
    if (status == LB_EXIT_DEADLOCK)
        return lb_path_of("%s was deadlocked (exit status %d)", who, status);
    if (status == LB_EXIT_TIMEOUT)
        return lb_path_of("%s timed out (exit status %d)", who, status);
    if (status == LB_EXIT_CANNOT_RUN || status == LB_EXIT_NOT_FOUND)
        return lb_path_of("%s could not be started (exit status %d)", who, status);
    return lb_path_of("%s ended with exit status %d", who, status);
}

typedef struct {
    const char *process, *text;
    long event;
    long long number; /* the text's */
} log_entry;

/* Takes lines off *rest, up to the next one that has the label. */
static bool next_entry(char **rest, const char *label, log_entry *entry)
{
    while (*rest) {
        char *line = strsep(rest, "\n");
        const char *process = strsep(&line, "\t");
        const char *own_label = strsep(&line, "\t");
        const char *event = strsep(&line, "\t");
        if (line && (!label || strcmp(own_label, label) == 0)) {
            *entry = (log_entry){process, line, strtol(event, NULL, 10), strtoll(line, NULL, 10)};
            return true;
        }
    }
    return false;
}

long long lb_outcome_control_packets(const char *launch_log, const char *label)
{
    long long packets = 0;
    char *lines = lb_strdup(launch_log);
    log_entry entry;
    for (char *rest = lines; next_entry(&rest, label, &entry);)
        packets += entry.event == LB_LAUNCH_CONTROL_PACKETS ? entry.number : 0;
    free(lines);
    return packets;
}

/* `running` has a key for each mpirun that has begun and not ended. */
static void read_launch(const lb_outcome_facts *run, log_entry entry, json_t *running,
                        json_t *reasons)
{
    if (entry.event == LB_LAUNCH_BEGAN)
        json_object_set_new(running, entry.process, json_true());
    if (entry.event == LB_LAUNCH_REFUSED || entry.event == LB_LAUNCH_ENDED)
        json_object_del(running, entry.process);
    if (entry.event == LB_LAUNCH_REFUSED)
        add_reason(reasons, lb_path_of("a job was refused: %s", entry.text));
    /* The command's own failure says enough. */
    if (entry.event == LB_LAUNCH_ENDED && entry.number != 0 && run->exit_status <= 0)
        add_reason(reasons, lb_path_of("an mpirun ended with exit status %lld", entry.number));
}

static void judge_launches(const lb_outcome_facts *run, json_t *reasons)
{
    json_t *running = json_object();
    char *lines = lb_strdup(run->launch_log);
    log_entry entry;
    for (char *rest = lines; next_entry(&rest, run->label, &entry);)
        read_launch(run, entry, running, reasons);
    if (json_object_size(running) > 0 && run->exit_status <= 0)
        add_reason(reasons, lb_path_of("an mpirun was killed, or is still running"));
    free(lines);
    json_decref(running);
}

static void judge_ending(const lb_outcome_facts *run, json_t *reasons)
{
    judge_launches(run, reasons);
    if (run->exit_status > 0)
        add_reason(reasons, describe_status("the command", run->exit_status));
    size_t unfinished = 0;
    for (size_t i = 0; i < json_array_size(run->jobs); i++)
        unfinished += !json_is_number(json_object_get(json_array_get(run->jobs, i), "seconds"));
    if (unfinished > 0)
        add_reason(reasons, lb_path_of("in %zu of %zu MPI jobs, a rank did not reach MPI_Finalize",
                                       unfinished, json_array_size(run->jobs)));
}

static void judge_hosts(const lb_outcome_facts *run, const json_t *ranks, json_t *reasons,
                        bool *on_head)
{
    bool moved = false;
    for (size_t i = 0; i < json_array_size(ranks) && json_array_size(ranks) > 1; i++) {
        const json_t *rank = json_array_get(ranks, i);
        const char *host = lb_json_text(rank, "host");
        const char *planned = json_string_value(
            json_array_get(run->placement, (size_t)lb_json_integer(rank, "rank")));
        *on_head |= strcmp(host, LB_HEAD_NAME) == 0;
        moved |= planned && strcmp(host, planned) != 0;
    }
    if (moved)
        add_reason(reasons,
                   lb_path_of("ranks ran on other hosts than the plan file's circuits were chosen "
                              "for; plan with --traffic, or take \"placement\" out of the file"));
}

static void judge_places(const lb_outcome_facts *run, json_t *reasons)
{
    bool on_head = run->head_segments > 0;
    for (size_t i = 0; i < json_array_size(run->jobs); i++)
        judge_hosts(run, json_object_get(json_array_get(run->jobs, i), "ranks"), reasons, &on_head);
    if (on_head)
        add_reason(reasons, lb_path_of("ranks ran on the head node, which has no emulated link; "
                                       "start them with the plain command mpirun"));
}

void lb_outcome_judge(const lb_outcome_facts *run, json_t *fidelity)
{
    json_t *reasons = json_array();
    if (run->ended)
        judge_ending(run, reasons);
    if (json_array_size(reasons) > 0)
        json_object_set_new(fidelity, "verdict", json_string(LB_VERDICT_FAILED));
    judge_places(run, reasons);
    if (json_array_size(reasons) > 0 && strcmp(lb_json_text(fidelity, "verdict"), "ok") == 0)
        json_object_set_new(fidelity, "verdict", json_string("degraded"));
    json_array_extend(reasons, json_object_get(fidelity, "reasons"));
    json_object_set_new(fidelity, "reasons", reasons);
}
