#include "ompi_config.h"

#include "mpi-plugin/hook/time_accounting.h"

#include "ompi/mca/bml/base/base.h"
#include "ompi/op/op.h"
#include "opal/mca/btl/base/base.h"

#include "common/abi/virtual_time.h"
#include "common/memory.h"
#include "mpi-plugin/compat/compat.h"

typedef mca_btl_base_module_t module;
typedef struct mca_btl_base_endpoint_t endpoint;
typedef struct mca_btl_base_registration_handle_t handle;

typedef struct {
    module *wrapped;
    module original;
    bool is_local; /* It copies through memory, which no system call shows. */
} charged_btl;

static const lb_virtual_time_table *clock_calls;
static charged_btl *btls;
static size_t btl_count;
static mca_btl_active_message_callback_t handlers[MCA_BTL_TAG_MAX];
static mca_bml_base_module_register_fn_t original_register;

static charged_btl *btl_of(const module *wrapped)
{
    for (charged_btl *one = btls; one < btls + btl_count; one++)
        if (one->wrapped == wrapped)
            return one;
    return NULL;
}

/* Returns whether work has begun. */
static bool begin_copy(const charged_btl *through, size_t size)
{
    return through && through->is_local && lb_begin_work_on(size);
}

static void before_sending(const charged_btl *through, bool opens_message)
{
    if (opens_message)
        clock_calls->charge_message();
    if (through->is_local)
        clock_calls->take_turn();
}

/* A send can give work to others that sleep: to a local receiver, or to the one thread of this rank
 * that polls the network for all its threads. */
static void after_sending(const charged_btl *through)
{
    if (through->is_local || opal_using_threads())
        clock_calls->wake_neighbours();
}

static int send_charged(module *wrapped, endpoint *to, mca_btl_base_descriptor_t *fragment,
                        mca_btl_base_tag_t tag)
{
    const charged_btl *through = btl_of(wrapped);
    before_sending(through, lb_ob1_opens_message(tag, fragment->des_segments->seg_len));
    int result = through->original.btl_send(wrapped, to, fragment, tag);
    after_sending(through);
    return result;
}

static mca_btl_base_descriptor_t *prepare_charged(module *wrapped, endpoint *to,
                                                  struct opal_convertor_t *convertor, uint8_t order,
                                                  size_t reserve, size_t *size, uint32_t flags)
{
    const charged_btl *through = btl_of(wrapped);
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
        const charged_btl *through = btl_of(wrapped);                                              \
        before_sending(through, false);                                                            \
        bool copies = begin_copy(through, size);                                                   \
        int result = through->original.btl_##name(wrapped, to, local, remote, own, other, size,    \
                                                  flags, order, done, context, data);              \
        lb_end_work_if(copies);                                                                    \
        after_sending(through);                                                                    \
        return result;                                                                             \
    }
REMOTE_ACCESS(put)
REMOTE_ACCESS(get)

static void receive_charged(LB_ARRIVAL_PARAMETERS)
{
    const charged_btl *through = btl_of(btl);
    size_t size = 0;
    for (size_t i = 0; i < fragment->des_segment_count; i++)
        size += fragment->des_segments[i].seg_len;
    if (lb_ob1_opens_message(LB_ARRIVAL_TAG, fragment->des_segments->seg_len))
        clock_calls->charge_message();
    bool copies = begin_copy(through, size);
    handlers[LB_ARRIVAL_TAG].cbfunc(LB_ARRIVAL_ARGUMENTS);
    lb_end_work_if(copies);
    if (through && through->is_local) /* The sender may wait for its buffer. */
        clock_calls->wake_neighbours();
}

static void wrap_handler(size_t tag)
{
    if (mca_btl_base_active_message_trigger[tag].cbfunc == receive_charged)
        return;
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

/* A module still has our functions if MPI has ended and started again. */
#define WRAP(function, wrapper)                                                                    \
    do {                                                                                           \
        if (wrapped->function != (wrapper))                                                        \
            kept->original.function = wrapped->function;                                           \
        wrapped->function = wrapped->function ? (wrapper) : NULL;                                  \
    } while (0)

/* An immediate send may refuse, and ob1 then sends the ordinary way. That would be
 * charged twice, so immediate sends are switched off. */
static void wrap_btl(const mca_btl_base_selected_module_t *selected)
{
    module *wrapped = selected->btl_module;
    const char *name = selected->btl_component->btl_version.mca_component_name;
    if (!btl_of(wrapped)) {
        btls = lb_grown(btls, btl_count, sizeof *btls);
        btls[btl_count++] = (charged_btl){.wrapped = wrapped};
    }
    charged_btl *kept = btl_of(wrapped);
    kept->is_local = strcmp(name, LB_SHARED_MEMORY_BTL) == 0 || strcmp(name, "self") == 0;
    wrapped->btl_sendi = NULL;
    WRAP(btl_send, send_charged);
    WRAP(btl_prepare_src, prepare_charged);
    WRAP(btl_put, put_charged);
    WRAP(btl_get, get_charged);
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
    if (mca_bml.bml_register != register_charged)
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
