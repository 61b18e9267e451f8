#include "ompi_config.h"

#include "mpi-plugin/btl/ob1.h"

#include <string.h>

#include "ompi/mca/pml/base/pml_base_request.h"
#include "opal/mca/btl/btl.h"

#include "mpi-plugin/coll/tag.h"
#include "transport/wire/frame.h"

enum {
    MATCH_TAG = MCA_BTL_TAG_PML + 1,
    MATCH_HEADER = OPAL_ENABLE_HETEROGENEOUS_SUPPORT ? 16 : 14,
    RENDEZVOUS_TAG = MCA_BTL_TAG_PML + 2,
    RENDEZVOUS_HEADER = 32,
    RENDEZVOUS_LENGTH_AT = 16,
    MPI_TAG_AT = 8, /* in both those headers */
    CONSENT_TAG = MCA_BTL_TAG_PML + 4,
    FRAGMENT_TAG = MCA_BTL_TAG_PML + 6, /* for the rest of a message, after its rendezvous */
    FRAGMENT_HEADER = 32,
    FRAGMENT_OFFSET_AT = 8,
    FRAGMENT_REQUEST_AT = 16,  /* the address of the sender's request */
    FRAGMENT_RECEIVER_AT = 24, /* and of the receiver's */
};

lb_ob1_fragment lb_ob1_inspect(uint8_t tag, const uint8_t *bytes, size_t size)
{
    if (tag == MATCH_TAG && size >= MATCH_HEADER)
        return (lb_ob1_fragment){MATCH_HEADER, size - MATCH_HEADER};
    if (tag == RENDEZVOUS_TAG && size >= RENDEZVOUS_HEADER) {
        lb_ob1_fragment fragment = {.header_size = RENDEZVOUS_HEADER};
        memcpy(&fragment.message_size, bytes + RENDEZVOUS_LENGTH_AT, sizeof fragment.message_size);
        return fragment;
    }
    return (lb_ob1_fragment){.header_size = size <= LB_MAX_HEAD ? size : 0};
}

bool lb_ob1_continues(uint8_t tag)
{
    return tag == FRAGMENT_TAG;
}

bool lb_ob1_is_consent(uint8_t tag)
{
    return tag == CONSENT_TAG;
}

/* Open MPI keeps the negative tags for collectives. */
lb_send_kind lb_ob1_kind(uint8_t tag, const uint8_t *header, size_t size)
{
    int32_t mpi_tag = 0;
    if ((tag == MATCH_TAG || tag == RENDEZVOUS_TAG) && size >= MATCH_HEADER) {
        memcpy(&mpi_tag, header + MPI_TAG_AT, sizeof mpi_tag);
    } else if (tag == FRAGMENT_TAG && size >= FRAGMENT_HEADER) {
        opal_ptr_t request;
        memcpy(&request, header + FRAGMENT_REQUEST_AT, sizeof request);
        mpi_tag = ((const mca_pml_base_request_t *)request.pval)->req_tag;
    }
    if (mpi_tag == LB_COLL_TAG)
        return LB_SEND_SCHEDULED;
    return mpi_tag < 0 ? LB_SEND_COLLECTIVE : LB_SEND_POINT_TO_POINT;
}

static opal_convertor_t *convertor_of(const uint8_t *header)
{
    void *request = NULL;
    memcpy(&request, header + FRAGMENT_RECEIVER_AT, sizeof request);
    return &((mca_pml_base_request_t *)request)->req_convertor;
}

uint8_t *lb_ob1_place(const lb_message *message)
{
    if (message->tag != FRAGMENT_TAG || message->head_size != FRAGMENT_HEADER)
        return NULL;
    opal_convertor_t *convertor = convertor_of(message->head);
    uint64_t offset = 0;
    memcpy(&offset, message->head + FRAGMENT_OFFSET_AT, sizeof offset);
    if (!(convertor->flags & CONVERTOR_NO_OP) || opal_convertor_need_buffers(convertor) ||
        offset + message->body_size > convertor->local_size)
        return NULL;
    void *place = NULL;
    opal_convertor_get_offset_pointer(convertor, offset, &place);
    return place;
}

/* ob1 treats data beyond the buffer's end in just that way. It finds a truncation by the sizes of
 * the message and the buffer alone. */
void lb_ob1_mark_placed(uint8_t *header)
{
    uint64_t end = convertor_of(header)->local_size;
    memcpy(header + FRAGMENT_OFFSET_AT, &end, sizeof end);
}
