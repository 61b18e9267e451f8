/* Numbers from the OpenFlow Switch Specification 1.3 that the encoder and the decoder share. */
#pragma once

#include <stddef.h>

#define OF_HELLO_VERSION_BITMAP 1
#define OF_MATCH_OXM 1
#define OF_INSTRUCTION_APPLY_ACTIONS 4
#define OF_ACTION_OUTPUT 0
#define OF_ACTION_GROUP 22
#define OF_ACTION_SET_FIELD 25
#define OF_OUTPUT_ACTION_SIZE 16
#define OF_GROUP_ACTION_SIZE 8
#define OF_SET_SOURCE_ACTION_SIZE 16
#define OF_INSTRUCTION_HEADER_SIZE 8
#define OF_GROUP_SELECT 1
#define OF_ETHERTYPE_IPV4 0x0800
#define OF_PORT_IN 0xfffffff8U /* the only way to send a frame back */
#define OF_VLAN_PRESENT 0x1000
#define OF_SALT_PREFIX 0x0202 /* our own: of the Ethernet address that holds a flow's salt */

/* Headers of match fields: class, field, whether there is a mask, and the length of the value. */
#define OXM_IN_PORT 0x80000004U
#define OXM_ETH_SRC 0x80000806U
#define OXM_ETH_TYPE 0x80000a02U
#define OXM_VLAN_VID 0x80000c02U
#define OXM_IP_PROTO 0x80001401U
#define OXM_IPV4_DST 0x80001804U
#define OXM_IPV4_DST_MASKED 0x80001908U

/* The padding that follows a structure of this size. */
static inline size_t lb_of_padding(size_t size)
{
    return (8 - size % 8) % 8;
}
