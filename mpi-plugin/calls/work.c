/* Real work inside MPI's calls, which is charged like the program's own: packing, copying within a
 * rank, and the program's reduction functions. hook/time_accounting.c has the rest. */
#include "opal_config.h"

#include "opal/datatype/opal_convertor.h"

#include "clock/preload/libraries.h"
#include "clock/preload/next.h"
#include "clock/preload/stand_ins.h"

/* Contiguous data that goes to or from a network stands for what a NIC does by itself. */
#define CONVERT(name)                                                                              \
    LB_EXPORTED int32_t name(opal_convertor_t *convertor, struct iovec *pieces, uint32_t *count,   \
                             size_t *size)                                                         \
    {                                                                                              \
        __typeof__(&name) original = LB_NEXT(name);                                                \
        if (convertor->flags & CONVERTOR_NO_OP)                                                    \
            return original(convertor, pieces, count, size);                                       \
        lb_begin_work();                                                                           \
        int32_t result = original(convertor, pieces, count, size);                                 \
        lb_end_work();                                                                             \
        return result;                                                                             \
    }
CONVERT(opal_convertor_pack)
CONVERT(opal_convertor_unpack)

LB_EXPORTED int32_t opal_datatype_copy_content_same_ddt(const opal_datatype_t *type, int32_t count,
                                                        char *to, char *from)
{
    __typeof__(&opal_datatype_copy_content_same_ddt) original =
        LB_NEXT(opal_datatype_copy_content_same_ddt);
    if (type->size * (size_t)count < LB_MIN_CHARGED_BYTES)
        return original(type, count, to, from);
    lb_begin_work();
    int32_t result = original(type, count, to, from);
    lb_end_work();
    return result;
}

/* MPI hands a reduction function no context, so each needs a wrapper of its own. */
typedef void reduction(void *in, void *in_out, void *count, void *type, void *more);

static void *_Atomic reductions[LB_STAND_INS];

#define STAND_IN(high, low)                                                                        \
    static void reduce_##high##low(void *in, void *in_out, void *count, void *type, void *more)    \
    {                                                                                              \
        lb_begin_work();                                                                           \
        ((reduction *)reductions[8 * (high) + (low)])(in, in_out, count, type, more);              \
        lb_end_work();                                                                             \
    }
#define NAME(high, low) reduce_##high##low,
LB_EACH_STAND_IN(STAND_IN)

void *lb_charged_reduction(void *function)
{
    static reduction *const stand_ins[LB_STAND_INS] = {LB_EACH_STAND_IN(NAME)};
    if (!function)
        return NULL;
    size_t place = lb_stand_in_for(reductions, function);
    if (place < LB_STAND_INS)
        return (void *)stand_ins[place];
    lb_virtual_time_functions.note_escape(
        "has more than 64 reduction functions, and the further ones take no time");
    return function;
}

#define CREATE(symbol)                                                                             \
    LB_EXPORTED int symbol(void *function, int commutes, void *operation);                         \
    int symbol(void *function, int commutes, void *operation)                                      \
    {                                                                                              \
        return LB_NEXT(symbol)(lb_charged_reduction(function), commutes, operation);               \
    }
CREATE(MPI_Op_create)
CREATE(PMPI_Op_create)
