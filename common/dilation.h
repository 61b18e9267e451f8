/* What the dilation library offers to code in a dilated program. Find it with
 * dlsym(RTLD_DEFAULT, LB_DILATION_API), which gives NULL where the library is not loaded. */
#pragma once

#include <stdbool.h>

#include "common/clock.h"

#define LB_DILATION_API "lb_dilation_api"

typedef struct {
    bool (*is_active)(void);

    /* While true, the process's computation takes no emulated time. */
    void (*set_free_of_charge)(bool free_of_charge);

    /* Pays for the thread's computation so far, for an action that needs no system call. */
    void (*settle)(void);

    /* Writes off the thread's computation since it last read a clock or made a call. */
    void (*waive)(void);

    /* A count that grows whenever the thread sends or receives. */
    unsigned (*activity)(void);

    /* If the thread's last poll() found nothing, sleeps until that would find something, for so
     * much emulated time at most. */
    void (*await_polled)(lb_time longest);

    /* Real time by which the process has acted too late. */
    lb_time (*lateness)(void);
} lb_dilation_functions;
