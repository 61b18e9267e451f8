#include "mpi-plugin/rank/times.h"

#include <sys/param.h>

#include "common/abi/job_log.h"
#include "common/abi/virtual_time.h"

static lb_time started;

void lb_rank_times_begin(uint32_t job, uint32_t rank, const char *mpi)
{
    if (started)
        return;
    uint32_t thread = lb_virtual_time()->begin_rank(job, rank);
    started = lb_now();
    lb_job_log_record(job, rank,
                      json_pack("{sI sI ss}", "started", (json_int_t)started, "thread",
                                (json_int_t)thread, "mpi", mpi));
}

static void add_call_times(json_t *facts, const lb_call_times *times, lb_time lifetime)
{
    if (!times)
        return;
    json_t *calls = json_object();
    for (lb_mpi_call call = 0; call < LB_MPI_CALL_COUNT; call++)
        if (times->calls[call].count)
            json_object_set_new(calls, lb_mpi_call_name(call),
                                json_pack("{sI sf}", "count", (json_int_t)times->calls[call].count,
                                          "seconds", (double)times->calls[call].time / LB_SECOND));
    lb_time inside = MIN(times->inside, lifetime);
    json_object_update_new(facts, json_pack("{sf sf so}", "compute_seconds",
                                            (double)(lifetime - inside) / LB_SECOND, "mpi_seconds",
                                            (double)inside / LB_SECOND, "calls", calls));
}

json_t *lb_rank_times_end(void)
{
    lb_virtual_time()->take_turn();
    lb_time finished = lb_now();
    json_t *facts = json_pack("{sI}", "finished", (json_int_t)finished);
    add_call_times(facts, lb_virtual_time()->end_rank(), finished - started);
    return facts;
}
