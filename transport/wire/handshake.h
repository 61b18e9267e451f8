/* The handshake that starts a connection. The client sends a hello with the server's secret, the
 * server answers with one byte, and the client confirms with another. The last step lets a
 * client try several addresses at once and drop all but one, without the server taking that for
 * a peer's death. No I/O. */
#pragma once

#include "transport/wire/endpoint_address.h"

#define LB_HELLO_SIZE (4 + 4 + 8 + LB_SECRET_SIZE)
#define LB_WELCOME 'W'
#define LB_CONFIRM 'C'

typedef enum {
    LB_FOR_DIRECT = 1, /* both ways between two applications' own threads */
    LB_FOR_TREE,       /* one way between relay threads, on the tree */
    LB_FOR_CIRCUIT,    /* the same, over a circuit */
} lb_purpose;

void lb_hello_write(uint8_t hello[LB_HELLO_SIZE], lb_name client, const lb_endpoint_address *server,
                    lb_purpose purpose);

/* False unless it is a hello of this protocol version, with this process's secret. */
bool lb_hello_read(const uint8_t hello[LB_HELLO_SIZE], const lb_endpoint_address *own,
                   lb_name *client, lb_purpose *purpose);
