#include "ompi_config.h"

#include "mpi-plugin/hook/unexpected_queue.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/pml/pml.h"
#include "opal/class/opal_free_list.h"
#include "opal/mca/btl/btl.h"

#include "mpi-plugin/compat/compat.h"

typedef struct {
    opal_free_list_item_t super;
    union {
        struct {
            uint8_t type, flags;
            uint16_t context;
            int32_t source, tag;
            uint16_t sequence;
            uint64_t announced_size; /* in any other type */
        } match;
        uint8_t room[LB_OB1_LONGEST_HEADER];
    } header;
    size_t segment_count;
    void *range, *btl;
    mca_btl_base_segment_t segments[MCA_BTL_DES_MAX_SEGMENTS]; /* The first has the header too. */
    struct iovec buffers[MCA_BTL_DES_MAX_SEGMENTS];
    unsigned char data[1];
} ob1_fragment;

typedef struct {
    opal_object_t super;
    void *process;
    uint16_t expected_sequence;
    int32_t send_sequence;
    void *out_of_order;
    opal_list_t receives, unexpected;
} ob1_peer;

typedef struct {
    opal_object_t super;
    uint32_t receive_sequence;
    opal_mutex_t matching_lock;
    opal_list_t wild_receives;
    opal_mutex_t peers_lock;
    ob1_peer **peers;
    size_t peer_count, last_probed;
} ob1_comm;

/* Keeps other threads from freeing a communicator's queues during a visit. */
static pthread_mutex_t visiting = PTHREAD_MUTEX_INITIALIZER;
static mca_pml_base_module_del_comm_fn_t delete_comm;

static int delete_comm_between_visits(ompi_communicator_t *comm)
{
    pthread_mutex_lock(&visiting);
    int result = delete_comm(comm);
    pthread_mutex_unlock(&visiting);
    return result;
}

void lb_unexpected_queue_begin(void)
{
    delete_comm = mca_pml.pml_del_comm;
    mca_pml.pml_del_comm = delete_comm_between_visits;
}

static bool is_a(const void *object, const char *name, size_t size)
{
    const opal_class_t *class = object ? ((const opal_object_t *)object)->obj_class : NULL;
    return class && class->cls_sizeof == size && strcmp(class->cls_name, name) == 0;
}

static size_t size_of(const ob1_fragment *fragment)
{
    return fragment->header.match.type == LB_OB1_MATCH
               ? fragment->segments[0].seg_len - LB_OB1_MATCH_HEADER
               : fragment->header.match.announced_size;
}

static void visit_comm(ompi_communicator_t *comm, void (*visit)(void *, lb_unexpected_message),
                       void *context)
{
    ob1_comm *queues = (ob1_comm *)comm->c_pml_comm;
    if (!is_a(queues, "mca_pml_ob1_comm_t", sizeof *queues) ||
        OPAL_THREAD_TRYLOCK(&queues->matching_lock) != 0)
        return;
    for (size_t source = 0; source < queues->peer_count; source++) {
        ob1_peer *peer = queues->peers[source];
        if (!is_a(peer, "mca_pml_ob1_comm_proc_t", sizeof *peer))
            continue;
        ob1_fragment *each = NULL;
        OPAL_LIST_FOREACH (each, &peer->unexpected, ob1_fragment)
            if (is_a(each, "mca_pml_ob1_recv_frag_t", sizeof *each))
                visit(context, (lb_unexpected_message){comm, (int)source, each->header.match.tag,
                                                       size_of(each)});
    }
    OPAL_THREAD_UNLOCK(&queues->matching_lock);
}

/* A communicator is not freed before it has left the table, which takes the table's lock. */
void lb_unexpected_queue_visit(void (*visit)(void *context, lb_unexpected_message message),
                               void *context)
{
    opal_pointer_array_t *table = &ompi_mpi_communicators;
    if (table->size == 0 || pthread_mutex_trylock(&visiting) != 0)
        return;
    OPAL_THREAD_LOCK(&table->lock);
    for (int id = 0; id < table->size; id++) {
        ompi_communicator_t *comm = table->addr[id];
        if (comm && lb_ompi_comm_index(comm) == (uint32_t)id)
            visit_comm(comm, visit, context);
    }
    OPAL_THREAD_UNLOCK(&table->lock);
    pthread_mutex_unlock(&visiting);
}
