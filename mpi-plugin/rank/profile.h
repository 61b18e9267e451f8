/* The profiler: counts a rank's messages by phase, for `--profile`. It is idle
 * unless profiling is enabled. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void lb_profile_begin(uint32_t rank, uint32_t ranks);
void lb_profile_end(void);

/* To another rank of the job. */
void lb_profile_send(uint32_t rank, size_t size);

/* The rank has received a message, or completed a request. */
void lb_profile_wait(void);
