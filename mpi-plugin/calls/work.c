/* Real work inside MPI's calls, which is charged like the program's own: packing, copying within a
 * rank, and the program's reduction functions. hook/charges.c has the rest. */
#include "opal_config.h"

#include "opal/datatype/opal_convertor.h"

#include "clock/preload/libraries.h"
#include "mpi-plugin/calls/next.h"

/* Contiguous data that goes to or from a network stands for what a NIC does by itself. */
#define CONVERT(name)                                                                              \
    LB_EXPORTED int32_t name(opal_convertor_t *convertor, struct iovec *pieces, uint32_t *count,   \
                             size_t *size)                                                         \
    {                                                                                              \
        __typeof__(&name) usual = LB_NEXT(name);                                                   \
        if (convertor->flags & CONVERTOR_NO_OP)                                                    \
            return usual(convertor, pieces, count, size);                                          \
        lb_begin_work();                                                                           \
        int32_t result = usual(convertor, pieces, count, size);                                    \
        lb_end_work();                                                                             \
        return result;                                                                             \
    }
CONVERT(opal_convertor_pack)
CONVERT(opal_convertor_unpack)

LB_EXPORTED int32_t opal_datatype_copy_content_same_ddt(const opal_datatype_t *type, int32_t count,
                                                        char *to, char *from)
{
    __typeof__(&opal_datatype_copy_content_same_ddt) usual =
        LB_NEXT(opal_datatype_copy_content_same_ddt);
    if (type->size * (size_t)count < LB_MIN_CHARGED_BYTES)
        return usual(type, count, to, from);
    lb_begin_work();
    int32_t result = usual(type, count, to, from);
    lb_end_work();
    return result;
}

/* MPI hands a reduction function no context, so each needs a stand-in of its own. */
typedef void reduction(void *in, void *in_out, void *count, void *type, void *more);
#define MAX_REDUCTIONS 64

static reduction *_Atomic reductions[MAX_REDUCTIONS];

#define STAND_IN(high, low)                                                                        \
    static void reduce_##high##low(void *in, void *in_out, void *count, void *type, void *more)    \
    {                                                                                              \
        lb_begin_work();                                                                           \
        reductions[8 * (high) + (low)](in, in_out, count, type, more);                             \
        lb_end_work();                                                                             \
    }
#define NAME(high, low) reduce_##high##low,
#define EIGHT(X, n) X(n, 0) X(n, 1) X(n, 2) X(n, 3) X(n, 4) X(n, 5) X(n, 6) X(n, 7)
#define ALL(X)                                                                                     \
    EIGHT(X, 0) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4) EIGHT(X, 5) EIGHT(X, 6) EIGHT(X, 7)
ALL(STAND_IN)

static reduction *charged(reduction *function)
{
    static reduction *const stand_ins[MAX_REDUCTIONS] = {ALL(NAME)};
    for (size_t i = 0; i < MAX_REDUCTIONS && function; i++) {
        reduction *known = NULL;
        if (atomic_compare_exchange_strong(&reductions[i], &known, function) || known == function)
            return stand_ins[i];
    }
    if (function)
        lb_virtual_time_functions.note_escape(
            "has more than 64 reduction functions, and the further ones take no time");
    return function;
}

#define CREATE(symbol)                                                                             \
    LB_EXPORTED int symbol(reduction *function, int commutes, void *operation);                    \
    int symbol(reduction *function, int commutes, void *operation)                                 \
    {                                                                                              \
        return LB_NEXT(symbol)(charged(function), commutes, operation);                            \
    }
CREATE(MPI_Op_create)
CREATE(PMPI_Op_create)
