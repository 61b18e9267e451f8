#include "dsm/polling.h"

#include <stdatomic.h>
#include <stdbool.h>

#include "common/abi/virtual_time.h"
#include "dsm/lambdabed/dsm.h"

#define MAX_POLLED 4      /* A loop is recognised if it reads at most so many addresses. */
#define SAMPLES_A_PASS 64 /* Other reading may be a longer loop: so many count as one poll. */

static _Atomic uint64_t recent[MAX_POLLED];
static unsigned samples;
static uint64_t write_hits; /* at the last sample */

void lb_polling_forget(void)
{
    for (size_t i = 0; i < MAX_POLLED; i++)
        atomic_store_explicit(&recent[i], 0, memory_order_relaxed);
}

static bool is_recent(uint64_t address, uint64_t mask)
{
    for (size_t i = 0; i < MAX_POLLED; i++)
        if ((recent[i] & mask) == address)
            return true;
    return false;
}

void lb_polling_note_hit(uint64_t address)
{
    bool repeats = is_recent(address, UINT64_MAX);
    atomic_store_explicit(&recent[++samples % MAX_POLLED], address, memory_order_relaxed);
    if (repeats || samples % SAMPLES_A_PASS == 0) {
        lb_virtual_time()->note_missed_poll();
        lb_virtual_time()->take_turn();
    }
}

void lambdabed_dsm_sample_hit(lambdabed_dsm_address address)
{
    if (write_hits != lambdabed_dsm_view.write_hits)
        lb_polling_forget();
    write_hits = lambdabed_dsm_view.write_hits;
    lb_polling_note_hit(address);
}

void lb_polling_note_loss(uint64_t line)
{
    if (is_recent(line, lambdabed_dsm_view.line_mask))
        lb_virtual_time()->wake_neighbours();
}
