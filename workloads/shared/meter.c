#include "workloads/shared/meter.h"

#include <mpi.h>

#include "workloads/shared/job.h"
#include "workloads/shared/result.h"

void lb_meter_start(lb_meter *meter)
{
    MPI_Barrier(MPI_COMM_WORLD);
    *meter = (lb_meter){.sync = meter->sync, .started = MPI_Wtime()};
}

void lb_meter_stop(lb_meter *meter)
{
    meter->seconds = MPI_Wtime() - meter->started - meter->checking;
}

static void synchronise(lb_meter *meter)
{
    if (!meter->sync)
        return;
    double before = MPI_Wtime();
    MPI_Barrier(MPI_COMM_WORLD);
    meter->barriers += MPI_Wtime() - before;
}

double lb_meter_enter(lb_meter *meter)
{
    synchronise(meter);
    return MPI_Wtime();
}

double lb_meter_leave(lb_meter *meter, double entered)
{
    double seconds = MPI_Wtime() - entered;
    /* A rank that went on to compute could take the CPU from one that still communicates. */
    synchronise(meter);
    return seconds;
}

double lb_meter_report(const lb_meter *meter, json_t *result)
{
    double seconds = lb_job_max(meter->seconds);
    lb_result_real(result, "seconds", seconds);
    lb_result_real(result, "communication_seconds", lb_job_max(meter->halo + meter->reduction));
    lb_result_real(result, "halo_seconds", lb_job_max(meter->halo));
    lb_result_real(result, "reduction_seconds", lb_job_max(meter->reduction));
    if (meter->sync)
        lb_result_real(result, "sync_seconds", lb_job_max(meter->barriers));
    lb_result_real(result, "check_seconds", lb_job_max(meter->checking));
    lb_result_integer(result, "halo_bytes", (int64_t)lb_job_total(meter->bytes));
    lb_result_integer(result, "halo_messages", (int64_t)lb_job_total(meter->messages));
    return seconds;
}
