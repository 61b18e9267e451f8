#include "scheduler/host/probe.h"

#include "common/memory.h"
#include "scheduler/host/drain.h"
#include "scheduler/host/rank_input.h"

/* The scheduler can add up all hosts' signatures without an overflow. */
#define SIGNATURE_MASK ((UINT64_C(1) << 48) - 1)

/* Adds to the signature every counter that grows when the rank makes progress. */
static lb_probe_answer state_of(lb_host_rank *rank, uint32_t probe, uint64_t *signature)
{
    const lb_request_page *page = rank->calls.page;
    lb_probe_answer answer = lb_calls_probe(&rank->calls, probe);
    bool may_read = lb_rank_input_is_empty(rank);
    if (lb_calls_are_open(&rank->calls, 0))
        return (lb_probe_answer){.state = LB_RANK_BUSY};
    if (answer.state == LB_RANK_BUSY || (answer.state == LB_RANK_UNKNOWN && !may_read))
        return answer;
    lb_thread_summary threads = lb_process_threads(&rank->program, page, &answer);
    *signature += page->activity + rank->input.pieces + threads.calls;
    if (threads.reader && may_read && !threads.busy) {
        rank->input.awaited = true;
        rank->input.until = threads.reads_until;
        return (lb_probe_answer){LB_RANK_READS, threads.reader, .text = "waits for input"};
    }
    bool busy = answer.state != LB_RANK_UNKNOWN && (threads.busy || threads.reader);
    return busy ? (lb_probe_answer){.state = LB_RANK_BUSY} : answer;
}

void lb_host_job_probe(lb_host_job *job, uint32_t probe, bool with_flight)
{
    lb_gang_message event = {.op = LB_GANG_PROBED, .job = job->id, .probed.probe = probe};
    lb_gang_probed *probed = &event.probed;
    uint64_t signature = 0;
    uint64_t unreceived = 0;
    lb_host_rank *rank = NULL;
    LIST_FOREACH (rank, &job->ranks, next) {
        lb_probe_answer answer = state_of(rank, probe, &signature);
        unreceived += rank->calls.page->sent - rank->calls.page->received;
        probed->ranks = lb_grown(probed->ranks, probed->count, sizeof *probed->ranks);
        probed->ranks[probed->count++] = (lb_gang_probed_rank){
            rank->number, answer.state, answer.thread, lb_strdup(answer.text)};
    }
    probed->signature = (int64_t)(signature & SIGNATURE_MASK);
    probed->unreceived = (int32_t)unreceived;
    if (with_flight)
        probed->flight = lb_host_job_flight(job);
    lb_host_daemon_send(job->daemon, &event);
    lb_gang_clear(&event);
}
