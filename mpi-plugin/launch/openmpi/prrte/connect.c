#include "mpi-plugin/launch/openmpi/prrte/connect.h"

#include "prte_config.h"

#include "src/mca/grpcomm/grpcomm.h"

static prte_grpcomm_base_API_allgather_fn_t gather;
static prte_grpcomm_cbfunc_t release;

static void release_without_addresses(int status, pmix_data_buffer_t *addresses, void *request)
{
    (void)addresses;
    release(status, NULL, request);
}

/* Fences and groups have callbacks of other kinds. */
static int gather_and_watch_for_connect(prte_pmix_mdx_caddy_t *request)
{
    if (request->opcbfunc) {
        release = request->grpcbfunc;
        request->grpcbfunc = release_without_addresses;
    }
    return gather(request);
}

void lb_connect_without_addresses(void)
{
    if (gather)
        return;
    gather = prte_grpcomm.allgather;
    prte_grpcomm.allgather = gather_and_watch_for_connect;
}
