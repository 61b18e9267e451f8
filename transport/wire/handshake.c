#include "transport/wire/handshake.h"

#include "transport/wire/bytes.h"

#define MAGIC 0x0142414cU /* "LAB", then the protocol's version */

void lb_hello_write(uint8_t hello[LB_HELLO_SIZE], lb_name client, const lb_endpoint_address *server,
                    lb_purpose purpose)
{
    lb_put32(hello, MAGIC);
    lb_put32(hello + 4, purpose);
    lb_put32(hello + 8, client.job);
    lb_put32(hello + 12, client.rank);
    memcpy(hello + 16, server->secret, LB_SECRET_SIZE);
}

bool lb_hello_read(const uint8_t hello[LB_HELLO_SIZE], const lb_endpoint_address *own,
                   lb_name *client, lb_purpose *purpose)
{
    unsigned difference = 0; /* no early exit: the time taken tells nothing about the secret */
    for (size_t i = 0; i < LB_SECRET_SIZE; i++)
        difference |= hello[16 + i] ^ own->secret[i];
    uint32_t stated = lb_get32(hello + 4);
    if (difference || lb_get32(hello) != MAGIC || stated < LB_FOR_DIRECT || stated > LB_FOR_CIRCUIT)
        return false;
    *purpose = stated;
    *client = (lb_name){lb_get32(hello + 8), lb_get32(hello + 12)};
    return true;
}
