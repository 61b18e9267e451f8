/* Endpoint addresses are exchanged through Open MPI's modex, or a large job's table, and Open MPI's
 * processes become peers. */
#include "mpi-plugin/btl/btl.h"

#include "opal/class/opal_bitmap.h"
#include "opal/util/proc.h"

#include "common/memory.h"
#include "mpi-plugin/compat/large_job.h"
#include "mpi-plugin/compat/modex.h"
#include "mpi-plugin/progress/idle.h"

static bool started;
static lb_endpoint_address *fetched; /* the job's, unless they are in its table */
static unsigned restarts;            /* With sessions, MPI may end and start again. */

/* The launcher goes on serving a key's first value, so each start has its own key. */
static char *key_of(unsigned start)
{
    char *component = mca_base_component_to_string(&mca_btl_lambda_component.btl_version);
    char *key = lb_format("%s.%u", component, start);
    free(component);
    return key;
}

bool lb_btl_publish_address(lb_error *error)
{
    int status = OPAL_SUCCESS;
    char *key = key_of(restarts);
    const lb_endpoint_address *address = lb_transport_address(lb_btl_transport);
    OPAL_MODEX_SEND_STRING(status, LB_MODEX_GLOBAL, key, address, sizeof *address);
    free(key);
    if (status != OPAL_SUCCESS)
        return lb_fail(error, "the launcher does not take this rank's address: %s",
                       opal_strerror(status));
    return lb_large_job_join(address, sizeof *address, error);
}

/* The address of a process that has published none has the port 0. */
static lb_endpoint_address *fetch_addresses(opal_process_name_t first, size_t count, unsigned start)
{
    lb_endpoint_address *addresses = lb_calloc(count, sizeof *addresses);
    char *key = key_of(start);
    lb_modex_fetch(key, first, count, addresses, sizeof *addresses);
    free(key);
    for (size_t i = 0; i < count; i++)
        addresses[i].host[sizeof addresses->host - 1] = '\0';
    return addresses;
}

_Noreturn static void abort_without(opal_vpid_t rank)
{
    lb_error error;
    lb_fail(&error,
            "rank %u does not use this BTL; install the same version of the plugin on every host, "
            "and select it for all ranks",
            rank);
    lb_btl_abort(&error);
}

/* The first processes to be added are the whole job, unless they are added on demand. */
static uint32_t count_ranks(size_t count, opal_proc_t **procs)
{
    if (lb_large_job_adds_on_demand())
        return ompi_process_info.num_procs;
    for (size_t i = 0; i < count; i++)
        if (procs[i]->proc_name.vpid >= count)
            abort_without(procs[i]->proc_name.vpid);
    return (uint32_t)count;
}

static void start(uint32_t ranks)
{
    opal_process_name_t first = {.jobid = OPAL_PROC_MY_NAME.jobid, .vpid = 0};
    const lb_endpoint_address *addresses = lb_large_job_table();
    if (!addresses)
        addresses = fetched = fetch_addresses(first, ranks, restarts);
    for (opal_vpid_t rank = 0; rank < ranks; rank++)
        if (!addresses[rank].port)
            abort_without(rank);
    lb_large_job_name_hosts(addresses->host, sizeof *addresses);
    lb_error error;
    if (!lb_transport_start(lb_btl_transport, addresses, ranks, &error))
        lb_btl_abort(&error);
    started = true;
}

/* NULL if it does not use this BTL. The transport has the addresses of its own job. */
static lb_peer *peer_of(opal_proc_t *proc)
{
    lb_name name = {lb_transport_address(lb_btl_transport)->name.job, proc->proc_name.vpid};
    bool is_of_job = proc->proc_name.jobid == OPAL_PROC_MY_NAME.jobid;
    if (is_of_job && name.rank < lb_transport_ranks(lb_btl_transport))
        return lb_transport_peer(lb_btl_transport, &(lb_endpoint_address){.name = name});
    lb_endpoint_address *address = fetch_addresses(proc->proc_name, 1, is_of_job ? restarts : 0);
    lb_peer *peer = address->port ? lb_transport_peer(lb_btl_transport, address) : NULL;
    free(address);
    return peer;
}

void lb_btl_forget_peers(void)
{
    lb_large_job_name_hosts(NULL, 0);
    free(fetched);
    fetched = NULL;
    started = false;
    restarts++;
}

int lb_btl_add_procs(mca_btl_base_module_t *module, size_t count, struct opal_proc_t **procs,
                     struct mca_btl_base_endpoint_t **endpoints, struct opal_bitmap_t *reachable)
{
    (void)module;
    bool is_on_demand = /* That may be within a call of progress, which must then not be changed. */
        started && lb_large_job_adds_on_demand() && count == 1 &&
        procs[0]->proc_name.jobid == OPAL_PROC_MY_NAME.jobid;
    if (!started)
        start(count_ranks(count, procs));
    for (size_t i = 0; i < count; i++) {
        lb_peer *peer = procs[i] == opal_proc_local_get() ? NULL : peer_of(procs[i]);
        if (!peer)
            continue;
        endpoints[i] = (struct mca_btl_base_endpoint_t *)peer;
        if (reachable)
            opal_bitmap_set_bit(reachable, (int)i);
    }
    if (!is_on_demand)
        lb_idle_begin(lb_btl_progress);
    return OPAL_SUCCESS;
}

/* Peers last as long as the transport, for one may still be another's relay. */
int lb_btl_del_procs(mca_btl_base_module_t *module, size_t count, struct opal_proc_t **procs,
                     struct mca_btl_base_endpoint_t **endpoints)
{
    (void)module;
    (void)count;
    (void)procs;
    (void)endpoints;
    return OPAL_SUCCESS;
}
