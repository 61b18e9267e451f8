/* Endpoint addresses are exchanged through Open MPI's modex, and Open MPI's processes become
 * peers. */
#include "mpi-plugin/btl/btl.h"

#include "opal/class/opal_bitmap.h"
#include "opal/util/proc.h"

#include "common/memory.h"
#include "mpi-plugin/compat/compat.h"
#include "mpi-plugin/progress/idle.h"

static bool started;
static unsigned restarts; /* With sessions, MPI may end and start again. */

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
    OPAL_MODEX_SEND_STRING(status, LB_MODEX_GLOBAL, key, lb_transport_address(lb_btl_transport),
                           sizeof(lb_endpoint_address));
    free(key);
    return status == OPAL_SUCCESS ||
           lb_fail(error, "the launcher does not take this rank's address: %s",
                   opal_strerror(status));
}

static bool fetch_address(opal_proc_t *proc, lb_endpoint_address *address)
{
    int status = OPAL_SUCCESS;
    uint8_t *bytes = NULL;
    size_t size = 0;
    char *key = key_of(proc->proc_name.jobid == OPAL_PROC_MY_NAME.jobid ? restarts : 0);
    OPAL_MODEX_RECV_STRING(status, key, &proc->proc_name, &bytes, &size);
    free(key);
    bool found = status == OPAL_SUCCESS && bytes && size == sizeof *address;
    if (found) {
        memcpy(address, bytes, sizeof *address);
        address->host[sizeof address->host - 1] = '\0';
    }
    free(bytes);
    return found;
}

/* The first processes to be added are the whole job. */
static void start(size_t count, opal_proc_t **procs)
{
    lb_endpoint_address *addresses = lb_calloc(count, sizeof *addresses);
    lb_error error;
    for (size_t i = 0; i < count; i++) {
        opal_vpid_t rank = procs[i]->proc_name.vpid;
        if (rank >= count || !fetch_address(procs[i], &addresses[rank])) {
            lb_fail(&error,
                    "rank %u does not use this BTL; install the same version of the plugin on "
                    "every host, and select it for all ranks",
                    rank);
            lb_btl_abort(&error);
        }
    }
    if (!lb_transport_start(lb_btl_transport, addresses, (uint32_t)count, &error))
        lb_btl_abort(&error);
    free(addresses);
    started = true;
}

void lb_btl_forget_peers(void)
{
    started = false;
    restarts++;
}

int lb_btl_add_procs(mca_btl_base_module_t *module, size_t count, struct opal_proc_t **procs,
                     struct mca_btl_base_endpoint_t **endpoints, struct opal_bitmap_t *reachable)
{
    (void)module;
    if (!started)
        start(count, procs);
    for (size_t i = 0; i < count; i++) {
        lb_endpoint_address address;
        if (procs[i] == opal_proc_local_get() || !fetch_address(procs[i], &address))
            continue;
        endpoints[i] =
            (struct mca_btl_base_endpoint_t *)lb_transport_peer(lb_btl_transport, &address);
        if (reachable)
            opal_bitmap_set_bit(reachable, (int)i);
    }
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
