#include "ompi_config.h"

#include "mpi-plugin/btl/ob1.h"

#include <string.h>

#include "ompi/mca/pml/base/pml_base_request.h"

#include "mpi-plugin/coll/tag.h"
#include "mpi-plugin/compat/compat.h"
#include "transport/wire/frame.h"

enum {
    RENDEZVOUS_HEADER = 32,
    RENDEZVOUS_LENGTH_AT = 16,
    MPI_TAG_AT = 8, /* in that header, and in that of a match */
    FRAGMENT_HEADER = 32,
    FRAGMENT_OFFSET_AT = 8,
    FRAGMENT_REQUEST_AT = 16,  /* the address of the sender's request */
    FRAGMENT_RECEIVER_AT = 24, /* and of the receiver's */
};

/* Moves on to the usual header, and returns the size of what precedes it. */
static size_t skip_prefix(uint8_t *tag, const uint8_t **bytes, size_t *size)
{
    size_t prefix = lb_ob1_prefix_size(*tag, *size);
    *bytes += prefix;
    *size -= prefix;
    *tag = prefix ? **bytes : *tag;
    return prefix;
}

lb_ob1_fragment lb_ob1_inspect(uint8_t tag, const uint8_t *bytes, size_t size)
{
    size_t prefix = skip_prefix(&tag, &bytes, &size);
    if (tag == LB_OB1_MATCH && size >= LB_OB1_MATCH_HEADER)
        return (lb_ob1_fragment){prefix + LB_OB1_MATCH_HEADER, size - LB_OB1_MATCH_HEADER};
    if (tag == LB_OB1_RENDEZVOUS && size >= RENDEZVOUS_HEADER) {
        lb_ob1_fragment fragment = {.header_size = prefix + RENDEZVOUS_HEADER};
        memcpy(&fragment.message_size, bytes + RENDEZVOUS_LENGTH_AT, sizeof fragment.message_size);
        return fragment;
    }
    return (lb_ob1_fragment){.header_size = prefix + size <= LB_MAX_HEAD ? prefix + size : 0};
}

bool lb_ob1_continues(uint8_t tag)
{
    return tag == LB_OB1_FRAGMENT;
}

bool lb_ob1_is_consent(uint8_t tag)
{
    return tag == LB_OB1_CONSENT;
}

/* Open MPI keeps the negative tags for collectives. */
lb_send_kind lb_ob1_kind(uint8_t tag, const uint8_t *header, size_t size)
{
    int32_t mpi_tag = 0;
    skip_prefix(&tag, &header, &size);
    if ((tag == LB_OB1_MATCH || tag == LB_OB1_RENDEZVOUS) && size >= LB_OB1_MATCH_HEADER) {
        memcpy(&mpi_tag, header + MPI_TAG_AT, sizeof mpi_tag);
    } else if (tag == LB_OB1_FRAGMENT && size >= FRAGMENT_HEADER) {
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
    if (message->tag != LB_OB1_FRAGMENT || message->head_size != FRAGMENT_HEADER)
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
