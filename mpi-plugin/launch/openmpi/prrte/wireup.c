#include "mpi-plugin/launch/openmpi/ras/wireup.h"

#include "prte_config.h"

#include "src/mca/grpcomm/grpcomm.h"
#include "src/rml/rml.h"
#include "src/runtime/prte_globals.h"
#include "src/util/nidmap.h"

static prte_grpcomm_base_API_xcast_fn_t broadcast;

/* The message has the map of the nodes, and then any number of addresses. mpirun is the parent of
 * all daemons unless the user has chosen a smaller radix. */
static int broadcast_without_addresses(prte_grpcomm_signature_t *daemons, prte_rml_tag_t tag,
                                       pmix_data_buffer_t *message)
{
    if (tag != PRTE_RML_TAG_WIREUP || (int)prte_process_info.num_daemons - 1 > prte_rml_base.radix)
        return broadcast(daemons, tag, message);
    pmix_data_buffer_t map;
    PMIX_DATA_BUFFER_CONSTRUCT(&map);
    int status = prte_util_nidmap_create(prte_node_pool, &map);
    if (status == PRTE_SUCCESS)
        status = broadcast(daemons, tag, &map);
    PMIX_DATA_BUFFER_DESTRUCT(&map);
    return status;
}

void lb_wireup_omit(void)
{
    broadcast = prte_grpcomm.xcast;
    prte_grpcomm.xcast = broadcast_without_addresses;
}
