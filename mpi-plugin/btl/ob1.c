#include "opal_config.h"

#include "mpi-plugin/btl/ob1.h"

#include <string.h>

#include "opal/mca/btl/btl.h"

#include "transport/wire/frame.h"

enum {
    MATCH_TAG = MCA_BTL_TAG_PML + 1,
    MATCH_HEADER = OPAL_ENABLE_HETEROGENEOUS_SUPPORT ? 16 : 14,
    RENDEZVOUS_TAG = MCA_BTL_TAG_PML + 2,
    RENDEZVOUS_HEADER = 32,
    RENDEZVOUS_LENGTH_AT = 16,
};

lb_ob1_fragment lb_ob1_inspect(uint8_t tag, const uint8_t *bytes, size_t size)
{
    if (tag == MATCH_TAG && size >= MATCH_HEADER)
        return (lb_ob1_fragment){MATCH_HEADER, size - MATCH_HEADER};
    if (tag == RENDEZVOUS_TAG && size >= RENDEZVOUS_HEADER) {
        lb_ob1_fragment fragment = {.header_size = RENDEZVOUS_HEADER};
        memcpy(&fragment.message_size, bytes + RENDEZVOUS_LENGTH_AT, sizeof fragment.message_size);
        return fragment;
    }
    return (lb_ob1_fragment){.header_size = size <= LB_MAX_HEAD ? size : 0};
}
