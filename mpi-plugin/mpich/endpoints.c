#include "mpi-plugin/mpich/endpoints.h"

#include <stdlib.h>
#include <ucp/api/ucp_compat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"
#include "mpi-plugin/mpich/job.h"

#define SLEEPS_A_WAIT 8

typedef struct {
    ucp_ep_h endpoint;
    uint32_t rank;
    void *request; /* to connect or to close it */
} peer;

static ucp_worker_h own_worker;
static peer *peers; /* in the order of their endpoints, once there is one for each rank */
static uint32_t opened, closed;
static lb_time last_progress;

static int compare(const void *one, const void *other)
{
    uintptr_t first = (uintptr_t)((const peer *)one)->endpoint;
    uintptr_t second = (uintptr_t)((const peer *)other)->endpoint;
    return (first > second) - (first < second);
}

static peer *peer_at(ucp_ep_h endpoint)
{
    peer *found = bsearch(&(peer){.endpoint = endpoint}, peers, opened, sizeof *peers, compare);
    if (!found || opened < lb_job.ranks)
        lb_job_refuse("MPICH sends before it knows all ranks; unset MPIR_CVAR_CH4_ROOTS_ONLY_PMI");
    return found;
}

uint32_t lb_endpoint_rank(ucp_ep_h endpoint)
{
    return peer_at(endpoint)->rank;
}

/* When two ranks greet each other at once, their workers' random numbers decide which one answers.
 * These are unique in the job, and the same in every run. */
LB_WRAPPER uint64_t ucs_generate_uuid(uint64_t seed);
uint64_t ucs_generate_uuid(uint64_t seed)
{
    (void)seed;
    static _Atomic uint32_t count;
    return (uint64_t)(lb_job.rank + 1) << 32 | ++count;
}

LB_WRAPPER ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t *params,
                                          ucp_worker_h *worker_p)
{
    if (!lb_job.ranks)
        lb_job_refuse("the program uses UCX without calling MPICH's shared library, so it cannot "
                      "be timed; link it with MPICH dynamically");
    if (own_worker)
        lb_job_refuse("a rank has a second worker of UCX, whose waits cannot be put on the clock; "
                      "leave MPIR_CVAR_CH4_NUM_VCIS at 1, and start MPI only once");
    ucs_status_t status = LB_ORIGINAL(ucp_worker_create)(context, params, worker_p);
    own_worker = status == UCS_OK ? *worker_p : NULL;
    return status;
}

/* A sleep in MPI_Init or MPI_Finalize ends on a whole millisecond, so these steps repeat exactly.
 */
static void make_progress(void)
{
    if (!LB_ORIGINAL(ucp_worker_progress)(own_worker))
        usleep((useconds_t)(1 + (lb_now() - last_progress) / SLEEPS_A_WAIT / LB_MICROSECOND));
    else
        last_progress = lb_now();
}

static bool is_pending(void *request)
{
    return UCS_PTR_IS_PTR(request) &&
           LB_ORIGINAL(ucp_request_check_status)(request) == UCS_INPROGRESS;
}

/* It answers the other ranks until their requests are complete too. */
static void complete_with_all_ranks(void)
{
    last_progress = lb_now();
    for (uint32_t i = 0; i < opened; i++)
        while (is_pending(peers[i].request))
            make_progress();
    lb_job_barrier(make_progress);
}

/* While a send waits for a connection's handshake, UCX polls a socket that is always ready, and the
 * rank could not sleep. So the handshakes are completed here. */
static void connect_all(void)
{
    for (uint32_t i = 0; i < opened; i++)
        peers[i].request =
            LB_ORIGINAL(ucp_ep_flush_nbx)(peers[i].endpoint, &(ucp_request_param_t){0});
    complete_with_all_ranks();
    for (uint32_t i = 0; i < opened; i++)
        if (UCS_PTR_IS_PTR(peers[i].request))
            LB_ORIGINAL(ucp_request_free)(peers[i].request);
}

/* MPICH makes one for each rank, in order. */
LB_WRAPPER ucs_status_t ucp_ep_create(ucp_worker_h worker, const ucp_ep_params_t *params,
                                      ucp_ep_h *ep_p)
{
    if (opened == lb_job.ranks)
        lb_job_refuse("a rank connects to a process outside its job, which cannot be followed "
                      "under MPICH; start all ranks with one mpirun");
    ucs_status_t status = LB_ORIGINAL(ucp_ep_create)(worker, params, ep_p);
    if (status != UCS_OK)
        return status;
    peers = lb_grown(peers, opened, sizeof *peers);
    peers[opened] = (peer){*ep_p, opened, NULL};
    if (++opened < lb_job.ranks)
        return status;
    connect_all();
    qsort(peers, opened, sizeof *peers, compare);
    return status;
}

/* Over TCP, closing needs an answer from the other end. MPICH stops answering once its own
 * endpoints are closed, and a later rank then waits for ever or fails. So with its last endpoint a
 * rank goes on answering until all have closed theirs. */
LB_WRAPPER ucs_status_ptr_t ucp_disconnect_nb(ucp_ep_h ep)
{
    void *request = peer_at(ep)->request = LB_ORIGINAL(ucp_disconnect_nb)(ep);
    if (++closed == opened)
        complete_with_all_ranks();
    return request;
}
