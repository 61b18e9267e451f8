/* Wraps the functions of UCX that carry MPICH's messages. It charges each message's overhead and
 * the real work on it, and counts it for the report, the profile and the trace. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <ucp/api/ucp.h>

#include "common/abi/virtual_time.h"
#include "common/memory.h"
#include "mpi-plugin/mpich/endpoints.h"
#include "mpi-plugin/mpich/job.h"
#include "mpi-plugin/mpich/message_trace.h"
#include "mpi-plugin/mpich/progress.h"
#include "mpi-plugin/mpich/work.h"
#include "mpi-plugin/rank/profile.h"
#include "mpi-plugin/rank/sent_bytes.h"

#define COPY_BUFFER (256 * 1024)

typedef struct {
    ucp_ep_h to;
    const ucp_tag_t *tag; /* NULL for a one-sided or an active message */
} envelope;

/* The send of a derived datatype, until UCX asks for its size. */
static _Thread_local const envelope *unsized;

/* Within a host, messages pass through the kernel's TCP, whose work is free. One copy stands for
 * it, as a real MPI makes through shared memory. */
static void charge_copy(const char *data, size_t size)
{
    static char buffer[COPY_BUFFER];
    if (!lb_begin_work_on(size))
        return;
    for (size_t done = 0; done < size; done += sizeof buffer) {
        memcpy(buffer, data + done, MIN(size - done, sizeof buffer));
        __asm__ volatile("" : : "r"(buffer) : "memory");
    }
    lb_virtual_time()->end_work();
}

/* `data` is NULL unless the message lies in one piece. */
static void note_send(const envelope *message, const void *data, size_t size)
{
    uint32_t to = lb_endpoint_rank(message->to);
    if (message->tag)
        lb_trace_send(to, *message->tag, size);
    if (to != lb_job.rank)
        lb_profile_send(to, size);
    if (!lb_job_shares_host(to))
        lb_sent_bytes_add(to, size);
    else if (data)
        charge_copy(data, size);
    lb_virtual_time()->charge_message();
}

static size_t total_length(const ucp_dt_iov_t *pieces, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].length;
    return size;
}

/* Returns whether the call was working, which it is not while UCX sends. */
static bool begin_send(const envelope *message, const void *data, size_t count,
                       const ucp_request_param_t *param)
{
    bool worked = lb_work_suspend();
    ucp_datatype_t type =
        param->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE ? param->datatype : ucp_dt_make_contig(1);
    if ((type & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_CONTIG)
        note_send(message, data, count * (type >> UCP_DATATYPE_SHIFT));
    else if ((type & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_IOV)
        note_send(message, NULL, total_length(data, count));
    else
        unsized = message;
    return worked;
}

static void *end_send(bool worked, void *request)
{
    unsized = NULL;
    lb_progress_note_activity();
    lb_work_resume(worked);
    return request;
}

#define TAGGED_SEND(name)                                                                          \
    LB_WRAPPER ucs_status_ptr_t name(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag, \
                                     const ucp_request_param_t *param)                             \
    {                                                                                              \
        envelope message = {ep, &tag};                                                             \
        bool worked = begin_send(&message, buffer, count, param);                                  \
        return end_send(worked, LB_ORIGINAL(name)(ep, buffer, count, tag, param));                 \
    }
TAGGED_SEND(ucp_tag_send_nbx)
TAGGED_SEND(ucp_tag_send_sync_nbx)

/* UCX's older functions for one-sided and active messages call these three. */
LB_WRAPPER ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h ep, unsigned id, const void *header,
                                            size_t header_length, const void *buffer, size_t count,
                                            const ucp_request_param_t *param)
{
    envelope message = {ep, NULL};
    bool worked = begin_send(&message, buffer, count, param);
    return end_send(
        worked, LB_ORIGINAL(ucp_am_send_nbx)(ep, id, header, header_length, buffer, count, param));
}

LB_WRAPPER ucs_status_ptr_t ucp_put_nbx(ucp_ep_h ep, const void *buffer, size_t count,
                                        uint64_t remote_addr, ucp_rkey_h rkey,
                                        const ucp_request_param_t *param)
{
    envelope message = {ep, NULL};
    bool worked = begin_send(&message, buffer, count, param);
    return end_send(worked, LB_ORIGINAL(ucp_put_nbx)(ep, buffer, count, remote_addr, rkey, param));
}

/* The target's UCX answers by itself, so only the request is seen. */
LB_WRAPPER ucs_status_ptr_t ucp_get_nbx(ucp_ep_h ep, void *buffer, size_t count,
                                        uint64_t remote_addr, ucp_rkey_h rkey,
                                        const ucp_request_param_t *param)
{
    envelope message = {ep, NULL};
    bool worked = begin_send(&message, buffer, 0, param);
    if (lb_job_shares_host(lb_endpoint_rank(ep)))
        charge_copy(buffer, count);
    return end_send(worked, LB_ORIGINAL(ucp_get_nbx)(ep, buffer, count, remote_addr, rkey, param));
}

typedef struct {
    lb_posted_receive posted;
    ucp_tag_recv_nbx_callback_t callback;
    void *context;
} receive;

/* From 4.2 on, MPICH unpacks in its callback. That is charged once the program has a derived
 * datatype, and is otherwise a part of the overhead. */
static bool may_unpack;

static void on_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *message,
                        void *context)
{
    receive *own = context;
    if (status != UCS_ERR_CANCELED)
        lb_virtual_time()->charge_message();
    lb_trace_completed(&own->posted, status == UCS_OK ? message : NULL);
    if (status == UCS_OK && lb_tag_is_collective(message->sender_tag))
        lb_work_note_received(message->length);
    if (lb_virtual_time()->open_call().polls)
        lb_profile_wait();
    lb_progress_note_activity();
    bool works = may_unpack && status == UCS_OK && lb_begin_work_on(message->length);
    own->callback(request, status, message, own->context);
    lb_end_work_if(works);
    free(own);
}

/* MPICH always asks for a callback, and for no immediate completion without it. */
static ucp_request_param_t followed(const ucp_request_param_t *param, ucp_tag_t tag, ucp_tag_t mask)
{
    receive *own = lb_malloc(sizeof *own);
    *own = (receive){{.tag = tag, .mask = mask}, param->cb.recv, param->user_data};
    lb_trace_posted(&own->posted);
    ucp_request_param_t changed = *param;
    changed.cb.recv = on_received;
    changed.user_data = own;
    return changed;
}

LB_WRAPPER ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void *buffer, size_t count,
                                             ucp_tag_t tag, ucp_tag_t tag_mask,
                                             const ucp_request_param_t *param)
{
    bool worked = lb_work_suspend();
    ucp_request_param_t own = followed(param, tag, tag_mask);
    void *request = LB_ORIGINAL(ucp_tag_recv_nbx)(worker, buffer, count, tag, tag_mask, &own);
    lb_work_resume(worked);
    return request;
}

LB_WRAPPER ucs_status_ptr_t ucp_tag_msg_recv_nbx(ucp_worker_h worker, void *buffer, size_t count,
                                                 ucp_tag_message_h message,
                                                 const ucp_request_param_t *param)
{
    ucp_request_param_t own = followed(param, 0, 0);
    return LB_ORIGINAL(ucp_tag_msg_recv_nbx)(worker, buffer, count, message, &own);
}

/* MPICH has one handler of each kind. They serve one-sided calls, such as MPI_Accumulate. */
static ucp_am_callback_t older_handler;
static ucp_am_recv_callback_t handler;

static ucs_status_t older_handler_charged(void *context, void *data, size_t length, ucp_ep_h reply,
                                          unsigned flags)
{
    lb_virtual_time()->charge_message();
    bool works = lb_begin_work_on(length);
    ucs_status_t status = older_handler(context, data, length, reply, flags);
    lb_end_work_if(works);
    return status;
}

static ucs_status_t handler_charged(void *context, const void *header, size_t header_length,
                                    void *data, size_t length, const ucp_am_recv_param_t *param)
{
    lb_virtual_time()->charge_message();
    bool works = lb_begin_work_on(length);
    ucs_status_t status = handler(context, header, header_length, data, length, param);
    lb_end_work_if(works);
    return status;
}

LB_WRAPPER ucs_status_t ucp_worker_set_am_handler(ucp_worker_h worker, uint16_t id,
                                                  ucp_am_callback_t cb, void *arg, uint32_t flags)
{
    older_handler = cb;
    return LB_ORIGINAL(ucp_worker_set_am_handler)(worker, id, older_handler_charged, arg, flags);
}

LB_WRAPPER ucs_status_t ucp_worker_set_am_recv_handler(ucp_worker_h worker,
                                                       const ucp_am_handler_param_t *param)
{
    ucp_am_handler_param_t own = *param;
    handler = param->cb;
    own.cb = handler_charged;
    return LB_ORIGINAL(ucp_worker_set_am_recv_handler)(worker, &own);
}

/* All of MPICH's derived datatypes have the same operations. */
static ucp_generic_dt_ops_t datatypes;

static size_t packed_size_noted(void *state)
{
    size_t size = datatypes.packed_size(state);
    const envelope *message = unsized;
    unsized = NULL;
    if (message)
        note_send(message, NULL, size);
    return size;
}

static size_t pack_charged(void *state, size_t offset, void *to, size_t room)
{
    lb_virtual_time()->begin_work();
    size_t size = datatypes.pack(state, offset, to, room);
    lb_virtual_time()->end_work();
    return size;
}

static ucs_status_t unpack_charged(void *state, size_t offset, const void *from, size_t size)
{
    lb_virtual_time()->begin_work();
    ucs_status_t status = datatypes.unpack(state, offset, from, size);
    lb_virtual_time()->end_work();
    return status;
}

LB_WRAPPER ucs_status_t ucp_dt_create_generic(const ucp_generic_dt_ops_t *ops, void *context,
                                              ucp_datatype_t *datatype_p)
{
    may_unpack |= !lb_virtual_time()->library_call(); /* MPI_Init makes some for itself. */
    ucp_generic_dt_ops_t own = datatypes = *ops;
    own.packed_size = packed_size_noted;
    own.pack = pack_charged;
    own.unpack = unpack_charged;
    return LB_ORIGINAL(ucp_dt_create_generic)(&own, context, datatype_p);
}
