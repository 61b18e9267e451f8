#include "ompi_config.h"

#include "mpi-plugin/hook/time_accounting.h"

#include "ompi/mca/bml/base/base.h"
#include "ompi/op/op.h"
#include "opal/mca/btl/base/base.h"

#include "common/abi/virtual_time.h"
#include "common/memory.h"

/* ob1 begins each message with one of these three fragments: match, rendezvous or get. */
#define FIRST_OPENING_TAG (MCA_BTL_TAG_PML + 1)
#define LAST_OPENING_TAG (MCA_BTL_TAG_PML + 3)

typedef mca_btl_base_module_t module;
typedef struct mca_btl_base_endpoint_t endpoint;
typedef struct mca_btl_base_registration_handle_t handle;

typedef struct {
    module *wrapped;
    module original;
    bool is_local; /* It copies through memory, which no system call shows. */
} btl;

static const lb_virtual_time_table *clock_calls;
static btl *btls;
static size_t btl_count;
static mca_btl_active_message_callback_t handlers[MCA_BTL_TAG_MAX];
static mca_bml_base_module_register_fn_t original_register;

static const btl *btl_of(const module *wrapped)
{
    for (const btl *one = btls; one < btls + btl_count; one++)
        if (one->wrapped == wrapped)
            return one;
    return NULL;
}

static bool opens_message(mca_btl_base_tag_t tag)
{
    return tag >= FIRST_OPENING_TAG && tag <= LAST_OPENING_TAG;
}

/* Returns whether work has begun. */
static bool begin_copy(const btl *through, size_t size)
{
    return through && through->is_local && lb_begin_work_on(size);
}

static void before_sending(const btl *through, mca_btl_base_tag_t tag)
{
    if (opens_message(tag))
        clock_calls->charge_message();
    if (through->is_local)
        clock_calls->take_turn();
}

/* A send can give work to others that sleep: to a local receiver, or to the one thread of this rank
 * that polls the network for all its threads. */
static void after_sending(const btl *through)
{
    if (through->is_local || opal_using_threads())
        clock_calls->wake_neighbours();
}

static int send_charged(module *wrapped, endpoint *to, mca_btl_base_descriptor_t *fragment,
                        mca_btl_base_tag_t tag)
{
    const btl *through = btl_of(wrapped);
    before_sending(through, tag);
    int result = through->original.btl_send(wrapped, to, fragment, tag);
    after_sending(through);
    return result;
}

static mca_btl_base_descriptor_t *prepare_charged(module *wrapped, endpoint *to,
                                                  struct opal_convertor_t *convertor, uint8_t order,
                                                  size_t reserve, size_t *size, uint32_t flags)
{
    const btl *through = btl_of(wrapped);
    bool copies = begin_copy(through, *size);
    mca_btl_base_descriptor_t *fragment =
        through->original.btl_prepare_src(wrapped, to, convertor, order, reserve, size, flags);
    lb_end_work_if(copies);
    return fragment;
}

#define REMOTE_ACCESS(name)                                                                        \
    static int name##_charged(module *wrapped, endpoint *to, void *local, uint64_t remote,         \
                              handle *own, handle *other, size_t size, int flags, int order,       \
                              mca_btl_base_rdma_completion_fn_t done, void *context, void *data)   \
    {                                                                                              \
        const btl *through = btl_of(wrapped);                                                      \
        before_sending(through, 0);                                                                \
        bool copies = begin_copy(through, size);                                                   \
        int result = through->original.btl_##name(wrapped, to, local, remote, own, other, size,    \
                                                  flags, order, done, context, data);              \
        lb_end_work_if(copies);                                                                    \
        after_sending(through);                                                                    \
        return result;                                                                             \
    }
REMOTE_ACCESS(put)
REMOTE_ACCESS(get)

static void receive_charged(module *wrapped, mca_btl_base_tag_t tag,
                            mca_btl_base_descriptor_t *fragment, void *context)
{
    const btl *through = btl_of(wrapped);
    size_t size = 0;
    for (size_t i = 0; i < fragment->des_segment_count; i++)
        size += fragment->des_segments[i].seg_len;
    if (opens_message(tag))
        clock_calls->charge_message();
    bool copies = begin_copy(through, size);
    handlers[tag].cbfunc(wrapped, tag, fragment, context);
    lb_end_work_if(copies);
    if (through && through->is_local) /* The sender may wait for its buffer. */
        clock_calls->wake_neighbours();
}

static void wrap_handler(size_t tag)
{
    handlers[tag] = mca_btl_base_active_message_trigger[tag];
    if (handlers[tag].cbfunc)
        mca_btl_base_active_message_trigger[tag].cbfunc = receive_charged;
}

/* ob1 registers its handlers again for new peers, as in a spawn or MPI_Intercomm_create. */
static int register_charged(mca_btl_base_tag_t tag, mca_btl_base_module_recv_cb_fn_t handler,
                            void *context)
{
    int result = original_register(tag, handler, context);
    wrap_handler(tag);
    return result;
}

/* An immediate send may refuse, and ob1 then sends the ordinary way. That would be
 * charged twice, so immediate sends are switched off. */
static void wrap_btl(const mca_btl_base_selected_module_t *selected)
{
    module *wrapped = selected->btl_module;
    const char *name = selected->btl_component->btl_version.mca_component_name;
    btls = lb_grown(btls, btl_count, sizeof *btls);
    btls[btl_count++] =
        (btl){wrapped, *wrapped, strcmp(name, "vader") == 0 || strcmp(name, "self") == 0};
    wrapped->btl_sendi = NULL;
    wrapped->btl_send = send_charged;
    wrapped->btl_prepare_src = prepare_charged;
    wrapped->btl_put = wrapped->btl_put ? put_charged : NULL;
    wrapped->btl_get = wrapped->btl_get ? get_charged : NULL;
}

/* Open MPI hands a reduction its module, so that is where the original function is kept. */
typedef struct {
    ompi_op_base_handler_fn_t of_two;
    ompi_op_base_3buff_handler_fn_t of_three;
    ompi_op_base_module_t *module_of_two, *module_of_three;
} reduction;

static ompi_predefined_op_t *const operations[] = {
    &ompi_mpi_op_max,  &ompi_mpi_op_min,  &ompi_mpi_op_sum,    &ompi_mpi_op_prod,
    &ompi_mpi_op_land, &ompi_mpi_op_band, &ompi_mpi_op_lor,    &ompi_mpi_op_bor,
    &ompi_mpi_op_lxor, &ompi_mpi_op_bxor, &ompi_mpi_op_maxloc, &ompi_mpi_op_minloc};
static reduction reductions[LB_COUNT(operations)][OMPI_OP_BASE_TYPE_MAX];

static void reduce_two(const void *in, void *in_out, int *count, struct ompi_datatype_t **type,
                       ompi_op_base_module_t *kept)
{
    const reduction *original = (const reduction *)kept;
    bool works = lb_begin_work_on((size_t)*count * (*type)->super.size);
    original->of_two(in, in_out, count, type, original->module_of_two);
    lb_end_work_if(works);
}

static void reduce_three(const void *one, const void *other, void *out, int *count,
                         struct ompi_datatype_t **type, ompi_op_base_module_t *kept)
{
    const reduction *original = (const reduction *)kept;
    bool works = lb_begin_work_on((size_t)*count * (*type)->super.size);
    original->of_three(one, other, out, count, type, original->module_of_three);
    lb_end_work_if(works);
}

static void install(ompi_op_t *operation, size_t type, reduction chosen)
{
    operation->o_func.intrinsic.fns[type] = chosen.of_two;
    operation->o_func.intrinsic.modules[type] = chosen.module_of_two;
    operation->o_3buff_intrinsic.fns[type] = chosen.of_three;
    operation->o_3buff_intrinsic.modules[type] = chosen.module_of_three;
}

static void wrap_reductions(ompi_op_t *operation, reduction *kept)
{
    for (size_t type = 0; type < OMPI_OP_BASE_TYPE_MAX; type++, kept++) {
        *kept = (reduction){
            operation->o_func.intrinsic.fns[type], operation->o_3buff_intrinsic.fns[type],
            operation->o_func.intrinsic.modules[type], operation->o_3buff_intrinsic.modules[type]};
        install(operation, type,
                (reduction){kept->of_two ? reduce_two : NULL, kept->of_three ? reduce_three : NULL,
                            (ompi_op_base_module_t *)kept, (ompi_op_base_module_t *)kept});
    }
}

void lb_time_accounting_begin(void)
{
    clock_calls = lb_virtual_time();
    mca_btl_base_selected_module_t *each = NULL;
    OPAL_LIST_FOREACH (each, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t)
        wrap_btl(each);
    for (size_t tag = 0; tag < MCA_BTL_TAG_MAX; tag++)
        wrap_handler(tag);
    original_register = mca_bml.bml_register;
    mca_bml.bml_register = register_charged;
    for (size_t i = 0; i < LB_COUNT(operations); i++)
        wrap_reductions(&operations[i]->op, reductions[i]);
}

/* Open MPI releases the reductions' modules. The BTLs' wrappers may stay. */
void lb_time_accounting_end(void)
{
    for (size_t i = 0; i < LB_COUNT(operations); i++)
        for (size_t type = 0; type < OMPI_OP_BASE_TYPE_MAX; type++)
            install(&operations[i]->op, type, reductions[i][type]);
}
