/* TCP connections between the machines of one run.
 *
 * Each side proves that it knows the run's secret, with an HMAC of both sides' nonces, before
 * anything else is read. The secret itself never travels. What follows is not encrypted. */
#pragma once

#include <stdint.h>

#include "common/error.h"

typedef struct {
    char text[65]; /* hexadecimal */
} lb_secret;

bool lb_secret_make(lb_secret *secret, lb_error *error);

typedef struct {
    uint16_t first, last; /* both 0 for any */
} lb_port_range;

/* A socket that listens on all addresses and does not block, or -1. */
int lb_peer_listen(lb_port_range range, uint16_t *port, lb_error *error);

/* Connects and waits for the other side's proof, unless `interrupt` becomes readable first. That
 * may be -1. Returns a socket that blocks, or -1. One that is watched fails within seconds if the
 * other machine no longer answers. */
int lb_peer_connect(const char *host, uint16_t port, const lb_secret *secret, bool is_watched,
                    int interrupt, lb_error *error);

/* For a socket that has been accepted. It waits for the proof. */
bool lb_peer_admit(int socket, const lb_secret *secret);

/* Admits connections side by side, so that a stranger who stays silent holds nobody up. */
typedef struct lb_gate lb_gate;

lb_gate *lb_gate_open(const lb_secret *secret, lb_port_range range, uint16_t *port,
                      lb_error *error);
void lb_gate_close(lb_gate *gate);

/* When this is readable, the second may give a socket that is admitted and watched; or else -1. */
int lb_gate_fd(const lb_gate *gate);
int lb_gate_take(lb_gate *gate);
