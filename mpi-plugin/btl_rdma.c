/* A second module, with put, get and atomics made of messages, for Open MPI's one-sided component.
 * It cannot send, and has endpoints of its own, so ob1 leaves it alone. The target carries an
 * operation out when it next makes progress. Peers are trusted, as the job's secret vouches. */
#include "mpi-plugin/btl.h"

#include <sys/param.h>

#include "common/memory.h"

typedef enum {
    WRITE,        /* the body goes to `address` */
    WRITE_ANSWER, /* the same, and the last of a put: answer with WRITE_FINISH */
    WRITE_FINISH, /* the same, and `operation` is complete */
    READ,         /* `size` bytes at `address`, to be written to `answer_to` */
    ADD,          /* `operand` to the word at `address`; the old value goes to `answer_to` */
    SWAP_IF,      /* the word at `address` for `operand`, if it is `expected`; the same */
} command;

typedef struct {
    uint64_t command, address, size, answer_to, operand, expected;
    uint64_t operation; /* the origin's pointer */
} order;

typedef struct {
    struct mca_btl_base_endpoint_t *endpoint;
    void *local;
    mca_btl_base_rdma_completion_fn_t callback;
    void *context, *data;
} operation;

/* An order with its bytes, sent a block at a time. Each block is copied first, for a window's
 * memory may change while its frame is being sealed and written. */
typedef struct {
    lb_send send;
    lb_peer *peer;
    order last; /* with the address of the next block */
    order head;
    const uint8_t *source;
    size_t remaining;
    uint8_t block[];
} transfer;

static void *pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): that is what RDMA is
}

static void load_block(transfer *out)
{
    size_t size = MIN(out->remaining, LB_MAX_BLOCK);
    out->head = out->last;
    if (size < out->remaining)
        out->head.command = WRITE;
    if (size > 0) {
        memcpy(out->block, out->source, size);
        out->source += size;
    }
    out->last.address += size;
    out->remaining -= size;
    out->send.message =
        (lb_message){LB_BTL_RDMA_TAG, (uint8_t *)&out->head, sizeof out->head, out->block, size};
}

static void on_block_sent(lb_send *send)
{
    transfer *out = (transfer *)send;
    while (out->remaining > 0) {
        load_block(out);
        if (!lb_transport_send(lb_btl_transport, out->peer, send))
            return;
    }
    free(out);
}

static void send_order(lb_peer *peer, order head, const void *source, size_t size)
{
    transfer *out = lb_malloc(sizeof *out + MIN(size, LB_MAX_BLOCK));
    *out = (transfer){.send = {.whole_size = size, .done = on_block_sent},
                      .peer = peer,
                      .last = head,
                      .source = source,
                      .remaining = size};
    load_block(out);
    if (lb_transport_send(lb_btl_transport, peer, &out->send))
        on_block_sent(&out->send);
}

static void finish(operation *done)
{
    done->callback(&lb_btl_rdma_module, done->endpoint, done->local, NULL, done->context,
                   done->data, OPAL_SUCCESS);
    free(done);
}

void lb_btl_rdma_receive(lb_peer *from, const lb_message *message)
{
    order in;
    memcpy(&in, message->head, sizeof in);
    order answer = {.command = WRITE_FINISH, .address = in.answer_to, .operation = in.operation};
    uint64_t *word = pointer(in.address);
    uint64_t old = in.expected;
    if (message->body_size > 0)
        memcpy(word, message->body, message->body_size);
    if (in.command == ADD)
        old = __atomic_fetch_add(word, in.operand, __ATOMIC_SEQ_CST);
    if (in.command == SWAP_IF)
        __atomic_compare_exchange_n(word, &old, in.operand, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST);

    if (in.command == WRITE_FINISH)
        finish(pointer(in.operation));
    else if (in.command == WRITE_ANSWER)
        send_order(from, answer, NULL, 0);
    else if (in.command == READ)
        send_order(from, answer, word, in.size);
    else if (in.command != WRITE)
        send_order(from, answer, &old, sizeof old);
}

static int start(operation begun, order head, const void *source, size_t size)
{
    operation *kept = lb_malloc(sizeof *kept);
    *kept = begun;
    head.operation = (uintptr_t)kept;
    head.answer_to = (uintptr_t)begun.local;
    send_order(lb_btl_peer_of(begun.endpoint), head, source, size);
    return OPAL_SUCCESS;
}

/* Open MPI's signatures carry handles, flags and orders that mean nothing here. */
#define UNUSED __attribute__((unused))
#define WHERE                                                                                      \
    UNUSED mca_btl_base_module_t *module, struct mca_btl_base_endpoint_t *endpoint, void *local,   \
        uint64_t address, UNUSED mca_btl_base_registration_handle_t *local_handle,                 \
        UNUSED mca_btl_base_registration_handle_t *remote_handle
#define THEN                                                                                       \
    UNUSED int flags, UNUSED int ordering, mca_btl_base_rdma_completion_fn_t callback,             \
        void *context, void *data
#define OPERATION ((operation){endpoint, local, callback, context, data})

static int put(WHERE, size_t size, THEN)
{
    return start(OPERATION, (order){.command = WRITE_ANSWER, .address = address}, local, size);
}

static int get(WHERE, size_t size, THEN)
{
    return start(OPERATION, (order){.command = READ, .address = address, .size = size}, NULL, 0);
}

static int fetch_and_add(WHERE, mca_btl_base_atomic_op_t kind, uint64_t operand, THEN)
{
    if (kind != MCA_BTL_ATOMIC_ADD)
        return OPAL_ERR_NOT_SUPPORTED;
    return start(OPERATION, (order){.command = ADD, .address = address, .operand = operand}, NULL,
                 0);
}

static int compare_and_swap(WHERE, uint64_t expected, uint64_t value, THEN)
{
    order head = {.command = SWAP_IF, .address = address, .operand = value, .expected = expected};
    return start(OPERATION, head, NULL, 0);
}

mca_btl_base_module_t lb_btl_rdma_module = {
    .btl_component = &mca_btl_lambda_component,
    .btl_exclusivity = MCA_BTL_EXCLUSIVITY_LOW,
    .btl_latency = 100,
    .btl_bandwidth = 1, /* so that shared memory keeps nearly all the weight for ob1's own RDMA */
    .btl_flags = MCA_BTL_FLAGS_RDMA | MCA_BTL_FLAGS_ATOMIC_FOPS | MCA_BTL_FLAGS_SINGLE_ADD_PROCS,
    .btl_atomic_flags = MCA_BTL_ATOMIC_SUPPORTS_ADD | MCA_BTL_ATOMIC_SUPPORTS_CSWAP,
    .btl_get_limit = SIZE_MAX,
    .btl_put_limit = SIZE_MAX,
    .btl_add_procs = lb_btl_add_procs,
    .btl_del_procs = lb_btl_del_procs,
    .btl_finalize = lb_btl_finalize,
    .btl_put = put,
    .btl_get = get,
    .btl_atomic_fop = fetch_and_add,
    .btl_atomic_cswap = compare_and_swap,
};
