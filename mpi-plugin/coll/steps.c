#include "mpi-plugin/coll/steps.h"

#include <string.h>
#include <sys/param.h>

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/pml/pml.h"
#include "opal/runtime/opal_progress.h"

#include "mpi-plugin/coll/tag.h"
#include "mpi-plugin/compat/compat.h"

/* A longer message of bytes is cut, as parts of Open MPI count in 32 bits. */
#define MAX_PIECE ((size_t)1 << 30)

/* A job that the gang scheduler has stopped must not keep the next one from its ports. So its
 * leases lapse unless they are renewed. A rank that waits wakes at least every 10 ms. */
#define TERM (20 * LB_MILLISECOND)
#define RENEWAL (5 * LB_MILLISECOND)

static lb_transport *transport_of(const lb_coll_run *run)
{
    return *run->leases->transport;
}

/* Returns whether the rank needs a circuit for the step, and fills in the lease if so. */
static bool lease_for(const lb_coll_run *run, size_t step, lb_lease *lease)
{
    uint32_t partner = lb_schedule_partner(&run->plan.schedule, step, run->rank);
    if (!run->plan.on_circuits[step] || partner == LB_NO_PARTNER)
        return false;
    uint64_t call = (uint64_t)lb_ompi_comm_id(run->comm) << 32 | run->number;
    *lease =
        (lb_lease){.to = run->resources.members[partner], .purpose = call * LB_MAX_STEPS + step};
    const uint32_t *hosts = run->resources.network->hosts;
    return hosts[lease->to] != hosts[run->resources.members[run->rank]];
}

static void ask(lb_coll_run *run, const lb_lease *leases, size_t count)
{
    run->leases->change(transport_of(run), (lb_lease_list){run->wanted, run->wanted_count, 0},
                        (lb_lease_list){leases, count, *run->leases->request_page ? TERM : 0});
    memmove(run->wanted, leases, count * sizeof *leases);
    run->wanted_count = count;
    run->asked_at = lb_now();
}

/* Wants the circuits of the steps from `first` on, as far as the plan's depth reaches. */
static void look_ahead(lb_coll_run *run, size_t first)
{
    const lb_schedule *schedule = &run->plan.schedule;
    lb_lease leases[LB_MAX_LOOKAHEAD] = {0};
    size_t count = 0;
    bool early = false;
    bool differs = false;
    for (size_t step = first;
         step < lb_schedule_steps(schedule) && count < MIN(run->plan.depth, LB_MAX_LOOKAHEAD);
         step++) {
        if (lease_for(run, step, &leases[count])) {
            leases[count].early = early;
            differs |= !lb_same_lease(&leases[count], &run->wanted[count]) ||
                       early != run->wanted[count].early;
            count++;
        }
        early |= lb_schedule_partner(schedule, step, run->rank) != LB_NO_PARTNER;
    }
    if (differs || count != run->wanted_count)
        ask(run, leases, count);
}

void lb_coll_begin(lb_coll_run *run)
{
    look_ahead(run, 0);
}

void lb_coll_end(lb_coll_run *run)
{
    look_ahead(run, LB_MAX_STEPS);
}

typedef bool condition(const lb_coll_run *run, const void *subject);

static bool is_answered(const lb_coll_run *run, const void *lease)
{
    return run->leases->state(transport_of(run), lease) != LB_LEASE_WAITING;
}

static bool has_arrived(const lb_coll_run *run, const void *lease)
{
    return run->leases->has_arrived(transport_of(run), ((const lb_lease *)lease)->to);
}

static bool are_complete(const lb_coll_run *run, const void *two_requests)
{
    (void)run;
    ompi_request_t *const *requests = two_requests;
    return REQUEST_COMPLETE(requests[0]) && REQUEST_COMPLETE(requests[1]);
}

static lb_time running_time(const lb_request_page *page)
{
    return lb_now() - (page ? page->paused : 0);
}

/* Only a fault takes longer than the whole collective would on the tree. As the wait has an end, it
 * is no part of a deadlock, and the scheduler is told that the rank is active. */
static void await(lb_coll_run *run, condition *holds, const void *subject)
{
    lb_request_page *page = *run->leases->request_page;
    lb_time deadline = running_time(page) + (lb_time)(run->plan.tree_seconds * LB_SECOND);
    while (!holds(run, subject) && running_time(page) < deadline) {
        if (page && lb_now() >= run->asked_at + RENEWAL) {
            ask(run, run->wanted, run->wanted_count);
            page->activity++;
        }
        opal_progress();
    }
}

/* Takes the next piece off a message. */
static lb_coll_message cut(lb_coll_message *rest)
{
    lb_coll_message piece = *rest;
    if (rest->type == MPI_BYTE && rest->count > MAX_PIECE) {
        piece.count = MAX_PIECE;
        rest->data = (char *)rest->data + MAX_PIECE;
    }
    rest->count -= piece.count;
    return piece;
}

static int send_and_receive(lb_coll_run *run, int partner, lb_coll_message out, lb_coll_message in)
{
    ompi_request_t *requests[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    int status = OMPI_SUCCESS;
    if (in.count > 0)
        status = MCA_PML_CALL(
            irecv(in.data, in.count, in.type, partner, LB_COLL_TAG, run->comm, &requests[0]));
    if (out.count > 0 && status == OMPI_SUCCESS)
        status = MCA_PML_CALL(isend(out.data, out.count, out.type, partner, LB_COLL_TAG,
                                    MCA_PML_BASE_SEND_STANDARD, run->comm, &requests[1]));
    if (status != OMPI_SUCCESS && requests[0] != MPI_REQUEST_NULL)
        ompi_request_cancel(requests[0]);
    if (*run->leases->request_page && run->wanted_count > 0)
        await(run, are_complete, requests);
    ompi_status_public_t outcomes[2] = {0};
    if (ompi_request_wait_all(2, requests, outcomes) == OMPI_SUCCESS)
        return status;
    for (size_t i = 0; i < 2; i++) {
        if (outcomes[i].MPI_ERROR != OMPI_SUCCESS && outcomes[i].MPI_ERROR != MPI_ERR_PENDING)
            status = outcomes[i].MPI_ERROR;
        if (requests[i] != MPI_REQUEST_NULL)
            ompi_request_free(&requests[i]);
    }
    return status == OMPI_SUCCESS ? OMPI_ERROR : status;
}

int lb_coll_exchange(lb_coll_run *run, size_t step, lb_coll_message out, lb_coll_message in)
{
    int partner = (int)lb_schedule_partner(&run->plan.schedule, step, run->rank);
    lb_lease lease;
    bool sends_on_circuit = lease_for(run, step, &lease) && out.count > 0;
    if (sends_on_circuit)
        await(run, is_answered, &lease);
    while (out.count > 0 || in.count > 0) {
        int status = send_and_receive(run, partner, cut(&out), cut(&in));
        if (status != OMPI_SUCCESS)
            return status;
    }
    if (sends_on_circuit)
        await(run, has_arrived, &lease);
    look_ahead(run, step + 1);
    return OMPI_SUCCESS;
}
