/* A board's laser and receiver: cells as Ethernet frames, with the wavelength as their VLAN tag. */
#pragma once

#include "common/error.h"
#include "transport/awg/ring/cell.h"

typedef struct lb_fibre lb_fibre;

/* No cell has more than `max_payload` bytes. */
lb_fibre *lb_fibre_open(const char *interface, size_t max_payload, lb_error *error);
int lb_fibre_fd(const lb_fibre *fibre);
void lb_fibre_tune(lb_fibre *fibre, uint32_t wavelength);

/* Cells wait until the flush. One that the kernel does not take is lost, as on a cut fibre. */
void lb_fibre_send(lb_fibre *fibre, const lb_cell *cell);
void lb_fibre_flush(lb_fibre *fibre);

/* Hands over a batch of what has come. */
void lb_fibre_receive(lb_fibre *fibre, void (*take)(void *context, const lb_cell *cell),
                      void *context);
