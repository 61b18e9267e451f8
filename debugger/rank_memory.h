/* Reads a stopped rank's memory directly, for data that GDB has no types for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

bool lb_memory_read(pid_t process, uint64_t address, void *into, size_t size);

/* The eight bytes at an address, or 0 if they cannot be read. */
uint64_t lb_memory_word(pid_t process, uint64_t address);
