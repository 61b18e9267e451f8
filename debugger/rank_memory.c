#include "debugger/rank_memory.h"

#include <sys/uio.h>

bool lb_memory_read(pid_t process, uint64_t address, void *into, size_t size)
{
    struct iovec there = {(void *)address, size}; // NOLINT(performance-no-int-to-ptr)
    return process_vm_readv(process, &(struct iovec){into, size}, 1, &there, 1, 0) == (ssize_t)size;
}

uint64_t lb_memory_word(pid_t process, uint64_t address)
{
    uint64_t word = 0;
    return lb_memory_read(process, address, &word, sizeof word) ? word : 0;
}
