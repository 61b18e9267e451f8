/* Open MPI's descriptors become the transport's messages, and back. */
#include "mpi-plugin/btl/btl.h"

#include <sys/param.h>

#include "opal/datatype/opal_convertor.h"

#include "common/memory.h"
#include "mpi-plugin/btl/ob1.h"
#include "mpi-plugin/compat/compat.h"

typedef struct {
    mca_btl_base_descriptor_t descriptor;
    mca_btl_base_segment_t segments[2]; /* header and data in one, or each in its own */
    struct mca_btl_base_endpoint_t *endpoint;
    lb_send send;
    _Alignas(8) uint8_t bytes[];
} fragment;

static fragment *new_fragment(size_t size, uint32_t flags)
{
    fragment *fresh = lb_malloc(sizeof *fresh + size);
    *fresh = (fragment){.descriptor = {.des_segments = fresh->segments,
                                       .des_segment_count = 1,
                                       .des_flags = flags,
                                       .order = MCA_BTL_NO_ORDER},
                        .segments = {{.seg_addr.pval = fresh->bytes, .seg_len = size}}};
    return fresh;
}

static mca_btl_base_descriptor_t *alloc_fragment(mca_btl_base_module_t *module,
                                                 struct mca_btl_base_endpoint_t *endpoint,
                                                 uint8_t order, size_t size, uint32_t flags)
{
    (void)module;
    (void)endpoint;
    (void)order;
    return size <= LB_MAX_BODY ? &new_fragment(size, flags)->descriptor : NULL;
}

static int free_fragment(mca_btl_base_module_t *module, mca_btl_base_descriptor_t *descriptor)
{
    (void)module;
    free(descriptor);
    return OPAL_SUCCESS;
}

/* The first fragment of a rendezvous may hold the whole message, as it does for a short synchronous
 * send. The send still ends only once it is matched, so the same programs block in the same sends.
 */
static size_t first_size(const opal_convertor_t *convertor, size_t offered)
{
    bool is_whole = lb_btl_sizes_first_fragments && offered > 0 &&
                    offered < convertor->local_size &&
                    convertor->local_size <= lb_transport_unbroken_size(lb_btl_transport);
    return is_whole ? convertor->local_size : offered;
}

/* ob1 offers up to max_send_size for each fragment after a message's first, and takes less. Data
 * that must be packed stays in small pieces, so that packing and sending overlap. */
static size_t piece_size(struct mca_btl_base_endpoint_t *endpoint, opal_convertor_t *convertor,
                         size_t reserve, size_t offered)
{
    if (!lb_btl_sizes_fragments || reserve + offered <= LB_MAX_BLOCK)
        return offered;
    size_t best = opal_convertor_need_buffers(convertor)
                      ? LB_MAX_BLOCK
                      : lb_transport_piece_size(lb_btl_transport, (lb_peer *)endpoint);
    return MIN(offered, best - reserve);
}

static mca_btl_base_descriptor_t *prepare(mca_btl_base_module_t *module,
                                          struct mca_btl_base_endpoint_t *endpoint,
                                          struct opal_convertor_t *convertor, uint8_t order,
                                          size_t reserve, size_t *size, uint32_t flags)
{
    (void)module;
    (void)order;
    *size = convertor->bConverted == 0 ? first_size(convertor, *size)
                                       : piece_size(endpoint, convertor, reserve, *size);
    /* Given no buffer, the convertor points at contiguous data instead of copying it. */
    bool in_place = !opal_convertor_need_buffers(convertor);
    fragment *fresh = new_fragment(reserve + (in_place ? 0 : *size), flags);
    struct iovec data = {in_place ? NULL : fresh->bytes + reserve, *size};
    if (reserve > LB_MAX_HEAD || opal_convertor_pack(convertor, &data, &(uint32_t){1}, size) < 0) {
        free(fresh);
        return NULL;
    }
    fresh->segments[0].seg_len = reserve;
    fresh->segments[1] = (mca_btl_base_segment_t){.seg_addr.pval = data.iov_base, .seg_len = *size};
    fresh->descriptor.des_segment_count = 2;
    fresh->send.whole_size = convertor->local_size;
    return &fresh->descriptor;
}

static void on_sent(lb_send *send)
{
    fragment *sent = (fragment *)((char *)send - offsetof(fragment, send));
    mca_btl_base_descriptor_t *descriptor = &sent->descriptor;
    bool ours = descriptor->des_flags & MCA_BTL_DES_FLAGS_BTL_OWNERSHIP;
    if (descriptor->des_cbfunc)
        descriptor->des_cbfunc(&lb_btl_module, sent->endpoint, descriptor, OPAL_SUCCESS);
    if (ours)
        free(sent);
}

static void describe(fragment *out, uint8_t tag)
{
    lb_message *message = &out->send.message;
    *message = (lb_message){tag, out->bytes, out->segments[0].seg_len,
                            out->segments[1].seg_addr.pval, out->segments[1].seg_len};
    if (out->descriptor.des_segment_count == 2)
        return;
    lb_ob1_fragment parts = lb_ob1_inspect(tag, out->bytes, message->head_size);
    message->body = out->bytes + parts.header_size;
    message->body_size = message->head_size - parts.header_size;
    message->head_size = parts.header_size;
    out->send.whole_size = parts.message_size;
}

static int send_fragment(mca_btl_base_module_t *module, struct mca_btl_base_endpoint_t *endpoint,
                         mca_btl_base_descriptor_t *descriptor, mca_btl_base_tag_t tag)
{
    (void)module;
    fragment *out = (fragment *)descriptor;
    describe(out, tag);
    out->send.kind = lb_ob1_kind(tag, out->bytes, out->segments[0].seg_len);
    out->send.continues = lb_ob1_continues(tag);
    out->send.may_overtake = lb_ob1_is_consent(tag);
    out->endpoint = endpoint;
    out->send.done = on_sent;
    out->send.always_call_back = descriptor->des_flags & MCA_BTL_DES_SEND_ALWAYS_CALLBACK;
    if (lb_btl_request_page)
        lb_btl_request_page->sent++;
    if (!lb_transport_send(lb_btl_transport, (lb_peer *)endpoint, &out->send))
        return 0;
    if (descriptor->des_flags & MCA_BTL_DES_FLAGS_BTL_OWNERSHIP)
        free(out);
    return 1;
}

void lb_btl_receive(void *context, lb_peer *from, const lb_message *message)
{
    (void)context;
    if (lb_btl_request_page)
        lb_btl_request_page->received++;
    if (message->tag >= MCA_BTL_TAG_MAX)
        return;
    mca_btl_base_segment_t segments[] = {
        {.seg_addr.pval = (void *)message->head, .seg_len = message->head_size},
        {.seg_addr.pval = (void *)message->body, .seg_len = message->body_size}};
    bool placed = message->body != message->head + message->head_size;
    if (placed)
        lb_ob1_mark_placed(segments[0].seg_addr.pval);
    else
        segments[0].seg_len += message->body_size;
    lb_ompi_deliver(&lb_btl_module, (struct mca_btl_base_endpoint_t *)from, message->tag, segments,
                    placed ? 2 : 1);
}

/* The eager limit is stock tcp's, so that the same programs block in the same sends. */
mca_btl_base_module_t lb_btl_module = {
    .btl_component = &mca_btl_lambda_component,
    .btl_eager_limit = 64 * 1024,
    .btl_rndv_eager_limit = 64 * 1024,
    .btl_max_send_size = LB_MAX_LONG_BLOCK,
    .btl_exclusivity = MCA_BTL_EXCLUSIVITY_LOW + 200, /* above tcp, below shared memory */
    .btl_latency = 100,
    .btl_bandwidth = 100,
    .btl_flags = MCA_BTL_FLAGS_SEND | MCA_BTL_FLAGS_SEND_INPLACE | MCA_BTL_FLAGS_SINGLE_ADD_PROCS,
    .btl_add_procs = lb_btl_add_procs,
    .btl_del_procs = lb_btl_del_procs,
    .btl_finalize = lb_btl_finalize,
    .btl_alloc = alloc_fragment,
    .btl_free = free_fragment,
    .btl_prepare_src = prepare,
    .btl_send = send_fragment,
};
