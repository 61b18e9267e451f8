/* Typed memory, to and from packed bytes. */
#include "mpi-plugin/osc/window.h"

#include "opal/datatype/opal_convertor.h"

#include "common/memory.h"

size_t lb_osc_buffer_size(lb_osc_buffer buffer)
{
    return buffer.count ? buffer.count * buffer.type->super.size : 0;
}

static void convert(lb_osc_buffer buffer, void *packed, size_t size, bool packing)
{
    if (size == 0)
        return;
    opal_convertor_t convertor;
    OBJ_CONSTRUCT(&convertor, opal_convertor_t);
    (packing ? opal_convertor_copy_and_prepare_for_send : opal_convertor_copy_and_prepare_for_recv)(
        ompi_mpi_local_convertor, &buffer.type->super, buffer.count, buffer.address, 0, &convertor);
    (packing ? opal_convertor_pack : opal_convertor_unpack)(
        &convertor, &(struct iovec){packed, size}, &(uint32_t){1}, &size);
    OBJ_DESTRUCT(&convertor);
}

void lb_osc_buffer_pack(lb_osc_buffer buffer, void *packed)
{
    convert(buffer, packed, lb_osc_buffer_size(buffer), true);
}

static void unpack(lb_osc_buffer buffer, const void *packed, size_t size)
{
    convert(buffer, (void *)packed, size, false);
}

/* Operations work on plain arrays, whose elements may have padding that packed data has not. */
static lb_osc_buffer unpack_array(const void *packed, size_t size, ompi_datatype_t *element)
{
    ptrdiff_t extent = 0;
    ompi_datatype_type_extent(element, &extent);
    size_t count = size / element->super.size;
    lb_osc_buffer array = {lb_calloc(count, (size_t)extent), count, element};
    unpack(array, packed, size);
    return array;
}

static void reduce(MPI_Op operation, lb_osc_buffer from, lb_osc_buffer into)
{
    ptrdiff_t extent = 0;
    ompi_datatype_type_extent(into.type, &extent);
    for (size_t done = 0, step = 0; done < from.count; done += step) {
        step = from.count - done < INT_MAX ? from.count - done : INT_MAX;
        PMPI_Reduce_local((char *)from.address + done * extent,
                          (char *)into.address + done * extent, (int)step, into.type, operation);
    }
}

void lb_osc_buffer_update(lb_osc_buffer buffer, MPI_Op operation, const void *packed, size_t size)
{
    if (size == 0 || operation == MPI_NO_OP)
        return;
    if (operation == MPI_REPLACE) {
        unpack(buffer, packed, size);
        return;
    }
    ompi_datatype_t *element = ompi_datatype_get_single_predefined_type_from_args(buffer.type);
    lb_osc_buffer operands = unpack_array(packed, size, element);
    if (element == buffer.type) {
        reduce(operation, operands, buffer);
    } else {
        void *own = lb_malloc(size);
        convert(buffer, own, size, true);
        lb_osc_buffer results = unpack_array(own, size, element);
        reduce(operation, operands, results);
        lb_osc_buffer_pack(results, own);
        unpack(buffer, own, size);
        free(results.address);
        free(own);
    }
    free(operands.address);
}
