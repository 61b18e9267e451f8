/* All that differs between Open MPI 4.1 and 5.0 inside a rank. No file outside this folder asks for
 * the version. sessions.h has the start and the end of MPI, and stubs/ stands in for the headers
 * that Open MPI's own include, but that it does not install. */
#pragma once

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "opal/mca/btl/btl.h"

#include "common/error.h"

#if OMPI_MAJOR_VERSION == 4 && OMPI_MINOR_VERSION == 1

#include "ompi/mca/rte/rte.h"
#include "opal/mca/pmix/pmix.h"

#define LB_MODEX_GLOBAL OPAL_PMIX_GLOBAL
#define LB_COLL_BASE_VERSION MCA_COLL_BASE_VERSION_2_0_0
#define LB_SHARED_MEMORY_BTL "vader"

/* The parameters of a handler of arriving fragments. `btl` and `fragment` may be used by name. */
#define LB_ARRIVAL_PARAMETERS                                                                      \
    mca_btl_base_module_t *btl, mca_btl_base_tag_t tag, mca_btl_base_descriptor_t *fragment,       \
        void *context
#define LB_ARRIVAL_ARGUMENTS btl, tag, fragment, context
#define LB_ARRIVAL_TAG tag

#define LB_OB1_PADS_HEADERS OPAL_ENABLE_HETEROGENEOUS_SUPPORT
#define LB_OB1_LONGEST_HEADER 56

#elif OMPI_MAJOR_VERSION == 5 && OMPI_MINOR_VERSION == 0

#include "ompi/runtime/ompi_rte.h"
#include "opal/mca/pmix/pmix-internal.h"

#define LB_MODEX_GLOBAL PMIX_GLOBAL
#define LB_COLL_BASE_VERSION MCA_COLL_BASE_VERSION_2_4_0
#define LB_SHARED_MEMORY_BTL "sm"

#define LB_ARRIVAL_PARAMETERS                                                                      \
    mca_btl_base_module_t *btl, const mca_btl_base_receive_descriptor_t *fragment
#define LB_ARRIVAL_ARGUMENTS btl, fragment
#define LB_ARRIVAL_TAG (fragment->tag)

#define LB_OB1_PADS_HEADERS (OPAL_ENABLE_HETEROGENEOUS_SUPPORT || OPAL_ENABLE_DEBUG)
#define LB_OB1_LONGEST_HEADER 80

#else
#error                                                                                             \
    "The plugins use the internal interfaces of Open MPI 4.1 or 5.0, and these headers are others"
#endif

/* The headers of ob1, Open MPI's matching layer, are private. Each begins with its fragment's tag.
 *
 * In Open MPI 5, the ranks of a communicator that is made from a group each give it a number of
 * their own. Until a sender knows the receiver's, it puts a header with the communicator's long id,
 * the CID, before the usual one. The receiver answers with such a header alone. */
enum {
    LB_OB1_MATCH = MCA_BTL_TAG_PML + 1, /* a message that comes whole */
    LB_OB1_RENDEZVOUS = MCA_BTL_TAG_PML + 2,
    LB_OB1_GET = MCA_BTL_TAG_PML + 3, /* a rendezvous, after which the receiver fetches the data */
    LB_OB1_CONSENT = MCA_BTL_TAG_PML + 4,
    LB_OB1_FRAGMENT = MCA_BTL_TAG_PML + 6, /* the rest of a message, after its rendezvous */
    LB_OB1_CID = MCA_BTL_TAG_PML + 10,
};

enum {
    LB_OB1_MATCH_HEADER = LB_OB1_PADS_HEADERS ? 16 : 14,
    LB_OB1_CID_HEADER = 32,
};

/* How many bytes precede the usual header, in a fragment whose first segment has this size. */
static inline size_t lb_ob1_prefix_size(uint8_t tag, size_t size)
{
    return tag == LB_OB1_CID && size > LB_OB1_CID_HEADER ? LB_OB1_CID_HEADER : 0;
}

/* Whether a fragment is the first of a message. */
static inline bool lb_ob1_opens_message(uint8_t tag, size_t size)
{
    return (tag >= LB_OB1_MATCH && tag <= LB_OB1_GET) || lb_ob1_prefix_size(tag, size);
}

/* Hands a fragment that has arrived to the handler of its tag, if there is one. */
void lb_ompi_deliver(mca_btl_base_module_t *btl, struct mca_btl_base_endpoint_t *from, uint8_t tag,
                     mca_btl_base_segment_t *segments, size_t count);

/* A number that is the same on all of the communicator's ranks. MPI_COMM_WORLD has 0. */
uint32_t lb_ompi_comm_id(const ompi_communicator_t *comm);

/* Its place in this rank's table, ompi_mpi_communicators. */
uint32_t lb_ompi_comm_index(const ompi_communicator_t *comm);

/* Whether several threads may be inside MPI at once. */
bool lb_ompi_is_thread_multiple(void);

/* Fails if the library's objects have other sizes than in the headers of the build. */
bool lb_ompi_check_layouts(lb_error *error);
