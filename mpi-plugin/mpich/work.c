#include "mpi-plugin/mpich/work.h"

#include "common/abi/virtual_time.h"

static _Thread_local bool has_received;

void lb_work_begin_on(size_t size)
{
    if (size >= LB_MIN_CHARGED_BYTES)
        lb_virtual_time()->work_in_call(true);
}

void lb_work_note_received(size_t size)
{
    has_received |= size >= LB_MIN_CHARGED_BYTES;
}

bool lb_work_suspend(void)
{
    return lb_virtual_time()->work_in_call(false);
}

void lb_work_resume(bool worked)
{
    if (worked || has_received)
        lb_virtual_time()->work_in_call(true);
    has_received = false;
}
