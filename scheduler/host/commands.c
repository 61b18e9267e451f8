/* What the scheduler tells a host to do with a job. */
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "common/abi/virtual_time.h"
#include "common/memory.h"
#include "scheduler/host/state.h"

/* Between looks during a drain, doubling. */
#define FIRST_PAUSE (25 * LB_MICROSECOND)
#define LONGEST_PAUSE (200 * LB_MICROSECOND)
#define SIGNATURE_BITS ((UINT64_C(1) << 48) - 1)

/* A signal would get in a debugger's way. It has all but the processes that the job has spawned. */
static void stop_or_resume(const lb_host_job *share, int number, const json_t *order)
{
    bool traced = json_is_true(json_object_get(order, "traced"));
    bool frozen = json_is_true(json_object_get(order, "frozen"));
    const lb_member *member = NULL;
    LIST_FOREACH (member, &share->members, next) {
        if (traced && member->rank != LB_SPAWNED)
            lb_virtual_time()->freeze(member->leader.pid, frozen);
        else
            kill(-member->leader.pid, number);
    }
}

static void on_run(lb_host_job *share, const json_t *order)
{
    lb_time now = lb_now();
    if (!share->running) {
        lb_member *member = NULL;
        LIST_FOREACH (member, &share->members, next)
            member->calls.page->paused += now - share->since;
        share->turns++;
        share->since = now;
    }
    share->running = true;
    share->drain.due = LB_NEVER;
    stop_or_resume(share, SIGCONT, order);
}

/* On the clock the ranks stop at this instant, however long the kernel takes over the signal. */
static void on_stop(lb_host_job *share, const json_t *order)
{
    lb_time now = lb_now();
    stop_or_resume(share, SIGSTOP, order);
    if (share->running) {
        share->ran += now - share->since;
        share->since = now;
    }
    share->running = false;
    share->drain.round = lb_json_integer(order, "round");
    share->drain.pause = FIRST_PAUSE;
    share->drain.due = share->drain.round ? now : LB_NEVER;
    share->drain.reported = (lb_flight){.eager = -1};
}

static void on_drained(lb_host_job *share, const json_t *order)
{
    (void)order;
    share->drain.due = LB_NEVER;
}

static void on_signal(lb_host_job *share, const json_t *order)
{
    const lb_member *member = NULL;
    LIST_FOREACH (member, &share->members, next)
        kill(-member->leader.pid, (int)lb_json_integer(order, "number"));
}

static void on_answer(lb_host_job *share, const json_t *order)
{
    lb_member *member = NULL;
    LIST_FOREACH (member, &share->members, next)
        lb_member_answer(member, (lb_service)lb_json_integer(order, "service"));
}

static lb_flight flight_of(lb_host_job *share)
{
    if (lb_connections_are_stale(&share->connections)) {
        ino_t *inodes = NULL;
        size_t count = 0;
        const lb_member *member = NULL;
        LIST_FOREACH (member, &share->members, next)
            lb_process_sockets(&member->program, &inodes, &count);
        lb_connections_find(&share->connections, inodes, count);
        free(inodes);
    }
    return lb_connections_flight(&share->connections);
}

lb_time lb_share_drain(lb_host_job *share)
{
    if (lb_now() < share->drain.due)
        return share->drain.due;
    lb_flight flight = flight_of(share);
    if (memcmp(&flight, &share->drain.reported, sizeof flight) != 0)
        lb_host_tell(lb_gang_with(lb_gang_message("flight", share->job), "{sI so}", "round",
                                  (json_int_t)share->drain.round, "flight",
                                  lb_flight_json(&flight)));
    share->drain.reported = flight;
    share->drain.due = lb_now() + share->drain.pause;
    share->drain.pause = MIN(2 * share->drain.pause, LONGEST_PAUSE);
    return share->drain.due;
}

/* Adds to the signature all that would show the rank to have moved. */
static lb_answer stance_of(lb_member *member, uint32_t probe, uint64_t *signature)
{
    const lb_slots *page = member->calls.page;
    lb_answer answer = lb_calls_probe(&member->calls, probe);
    bool may_read = lb_member_lacks_input(member);
    if (lb_calls_are_open(&member->calls, 0))
        return (lb_answer){.stance = LB_STANCE_BUSY};
    if (answer.stance == LB_STANCE_BUSY || (answer.stance == LB_STANCE_UNKNOWN && !may_read))
        return answer;
    lb_thread_list threads = lb_process_threads(&member->program, page, &answer);
    *signature += page->activity + member->input.pieces + threads.calls;
    if (threads.reader && may_read && !threads.busy) {
        member->input.awaited = true;
        member->input.until = threads.reads_until;
        return (lb_answer){LB_STANCE_READS, threads.reader, .text = "waits for input"};
    }
    bool busy = answer.stance != LB_STANCE_UNKNOWN && (threads.busy || threads.reader);
    return busy ? (lb_answer){.stance = LB_STANCE_BUSY} : answer;
}

static void on_probe(lb_host_job *share, const json_t *order)
{
    json_int_t probe = lb_json_integer(order, "probe");
    uint64_t signature = 0;
    uint64_t unreceived = 0;
    json_t *ranks = json_array();
    lb_member *member = NULL;
    LIST_FOREACH (member, &share->members, next) {
        lb_answer answer = stance_of(member, (uint32_t)probe, &signature);
        unreceived += member->calls.page->sent - member->calls.page->received;
        json_array_append_new(ranks, json_pack("[iiis]", member->rank, (int)answer.stance,
                                               answer.thread, answer.text));
    }
    bool wanted = json_is_true(json_object_get(order, "flight"));
    lb_flight flight = wanted ? flight_of(share) : (lb_flight){0};
    lb_host_tell(lb_gang_with(lb_gang_message("probed", share->job), "{sI sI si so so}", "probe",
                              probe, "signature", (json_int_t)(signature & SIGNATURE_BITS),
                              "unreceived", (int)unreceived, "ranks", ranks, "flight",
                              lb_flight_json(&flight)));
}

static const struct {
    const char *op;
    void (*obey)(lb_host_job *share, const json_t *order);
} orders[] = {{"run", on_run},       {"stop", on_stop},     {"drained", on_drained},
              {"signal", on_signal}, {"answer", on_answer}, {"probe", on_probe}};

void lb_host_obey(lb_host *host, const json_t *order)
{
    lb_host_job *share = NULL;
    LIST_FOREACH (share, &host->shares, next)
        for (size_t i = 0; i < LB_COUNT(orders); i++)
            if (share->job == lb_json_integer(order, "job") &&
                strcmp(orders[i].op, lb_json_text(order, "op")) == 0)
                orders[i].obey(share, order);
}
