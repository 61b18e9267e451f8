/* Counts the payload that a rank sends to each rank on another host, for the report. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* The counts last as long as the process, since MPI_Finalize may still send. */
void lb_sent_bytes_begin(uint32_t ranks);
void lb_sent_bytes_add(uint32_t rank, size_t size);

/* {RANK: bytes} for each rank that has been sent any. */
json_t *lb_sent_bytes_to_json(void);
