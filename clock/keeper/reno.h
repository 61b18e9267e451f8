/* Reno's congestion window (RFC 5681), in bytes. It has no limit until the first loss. */
#pragma once

#include <stdint.h>

typedef struct {
    double window, threshold;
    uint32_t segment; /* 0 until the first loss */
} lb_reno;

void lb_reno_lose(lb_reno *reno, uint32_t in_flight, uint32_t segment);
void lb_reno_time_out(lb_reno *reno, uint32_t in_flight, uint32_t segment);
void lb_reno_acknowledge(lb_reno *reno, uint32_t bytes);
double lb_reno_window(const lb_reno *reno);
