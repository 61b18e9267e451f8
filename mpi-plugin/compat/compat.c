#include "mpi-plugin/compat/compat.h"

#include <string.h>

#include "ompi/request/request.h"
#include "ompi/runtime/mpiruntime.h"
#include "opal/class/opal_free_list.h"

#include "common/memory.h"

#if OMPI_MAJOR_VERSION == 4

void lb_ompi_deliver(mca_btl_base_module_t *btl, struct mca_btl_base_endpoint_t *from, uint8_t tag,
                     mca_btl_base_segment_t *segments, size_t count)
{
    (void)from;
    const mca_btl_active_message_callback_t *handler = &mca_btl_base_active_message_trigger[tag];
    mca_btl_base_descriptor_t fragment = {.des_segments = segments, .des_segment_count = count};
    if (handler->cbfunc)
        handler->cbfunc(btl, tag, &fragment, handler->cbdata);
}

uint32_t lb_ompi_comm_id(const ompi_communicator_t *comm)
{
    return comm->c_contextid;
}

uint32_t lb_ompi_comm_index(const ompi_communicator_t *comm)
{
    return comm->c_contextid;
}

bool lb_ompi_is_thread_multiple(void)
{
    return ompi_mpi_thread_multiple;
}

#else

/* ob1 writes into the header that follows a CID even where none does. In the caller's buffer that
 * would be the next fragment. */
void lb_ompi_deliver(mca_btl_base_module_t *btl, struct mca_btl_base_endpoint_t *from, uint8_t tag,
                     mca_btl_base_segment_t *segments, size_t count)
{
    const mca_btl_active_message_callback_t *handler = &mca_btl_base_active_message_trigger[tag];
    _Alignas(8) uint8_t room[LB_OB1_LONGEST_HEADER];
    mca_btl_base_segment_t copy = {.seg_addr.pval = room, .seg_len = segments->seg_len};
    if (tag == LB_OB1_CID && copy.seg_len <= LB_OB1_CID_HEADER) {
        memcpy(room, segments->seg_addr.pval, copy.seg_len);
        segments = &copy;
    }
    if (handler->cbfunc)
        handler->cbfunc(btl, &(mca_btl_base_receive_descriptor_t){.endpoint = from,
                                                                  .des_segments = segments,
                                                                  .des_segment_count = count,
                                                                  .tag = tag,
                                                                  .cbdata = handler->cbdata});
}

/* The launcher counts the bases of long ids down from the greatest number. */
uint32_t lb_ompi_comm_id(const ompi_communicator_t *comm)
{
    if (OMPI_COMM_IS_GLOBAL_INDEX(comm))
        return comm->c_index;
    uint32_t derived = (uint32_t)(comm->c_contextid.cid_sub.u64 * 0x9e3779b97f4a7c15 >> 32);
    return (~(uint32_t)comm->c_contextid.cid_base ^ derived) | UINT32_C(1) << 31;
}

uint32_t lb_ompi_comm_index(const ompi_communicator_t *comm)
{
    return comm->c_index;
}

/* A session does not set ompi_mpi_thread_multiple. */
bool lb_ompi_is_thread_multiple(void)
{
    return opal_using_threads();
}

#endif

bool lb_ompi_check_layouts(lb_error *error)
{
#define LAYOUT(type)                                                                               \
    {                                                                                              \
        OBJ_CLASS(type), sizeof(type)                                                              \
    }
    const struct {
        const opal_class_t *class;
        size_t size;
    } layouts[] = {LAYOUT(opal_mutex_t), LAYOUT(opal_free_list_t), LAYOUT(opal_convertor_t),
                   LAYOUT(ompi_request_t), LAYOUT(ompi_communicator_t)};
    for (size_t i = 0; i < LB_COUNT(layouts); i++)
        if (layouts[i].class->cls_sizeof != layouts[i].size)
            return lb_fail(error,
                           "this Open MPI's %s has %zu bytes, but had %zu when the plugin was "
                           "built; build the plugin again, against this Open MPI",
                           layouts[i].class->cls_name, layouts[i].class->cls_sizeof,
                           layouts[i].size);
    return true;
}
