/* Time is a count of nanoseconds on the machine's monotonic clock, which all hosts share. */
#pragma once

#include <stdint.h>

typedef int64_t lb_time;

#define LB_MICROSECOND ((lb_time)1000)
#define LB_MILLISECOND ((lb_time)1000000)
#define LB_SECOND ((lb_time)1000000000)
#define LB_NEVER INT64_MAX

lb_time lb_now(void);

/* The timeout for poll() that ends no earlier than the deadline: -1 for LB_NEVER. */
int lb_poll_timeout(lb_time now, lb_time deadline);
