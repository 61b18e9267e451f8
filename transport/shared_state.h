/* The state that the send queue, the receive merge and the paths share. It belongs to the
 * application's threads, and is private to transport/.
 *
 * There are two locks. `sending` guards the table of peers and all that is named `out`.
 * `progressing` guards the rest. It is taken before `sending`, and is the only one held while
 * the user is called back, so a callback may send. Each path's header says which lock guards its
 * own state. */
#pragma once

#include "transport/awg/path/path.h"
#include "transport/bypass.h"
#include "transport/compress/packer.h"
#include "transport/compress/unpacker.h"
#include "transport/demand_report.h"
#include "transport/leases.h"
#include "transport/paths/direct.h"
#include "transport/paths/routed.h"
#include "transport/relay/relay_thread.h"
#include "transport/tcp/interface_speed.h"

typedef STAILQ_HEAD(lb_sends, lb_send) lb_sends;

struct lb_peer {
    lb_endpoint_address endpoint; /* only the name, until the user has passed the rest */
    bool departed;                /* it has said goodbye */
    struct {
        lb_sends queue;
        const lb_path_ops *path;      /* of the first message in the queue */
        const lb_path_ops *data_path; /* of the latest one that is large enough to compress */
        lb_packing packing;
        lb_bypass bypass;
        bool packed;       /* that message's last frame has been made */
        uint32_t sequence; /* of the next frame */
        lb_egress_peer egress;
        uint64_t payload_bytes;
        uint32_t recent_plain, recent_packed; /* bytes before and after compression */
        unsigned traced_choice; /* of codec and filter, as a trace was last told; 0 for none */
    } out;
    struct {
        lb_unpacking unpacking;
        _Atomic uint32_t sequence; /* of the next frame to deliver; senders read it too */
        bool corrupt;              /* nothing more of this peer's is delivered */
    } in;
    lb_direct_peer direct;
    lb_routed_peer routed;
    lb_awg_peer awg;
    lb_peer *earlier_outsider;
};

struct lb_transport {
    lb_transport_config config;
    lb_endpoint_address endpoint;
    const lb_path_ops *const *paths; /* in rising order of preference */
    size_t path_count;
    int listening, epoll;
    lb_mailbox commands, events; /* to and from the relay thread */
    lb_relay_thread *relay_thread;
    lb_peer *members; /* the job's ranks; see transport/peer_table.h */
    _Atomic bool *is_member_made;
    const lb_endpoint_address *member_addresses;
    uint32_t ranks;
    void *outsiders;        /* a search tree of other jobs' processes */
    lb_peer *last_outsider; /* They also form a list, as glibc 2.28 has no twalk_r. */
    pthread_mutex_t sending, progressing;
    struct {
        lb_packer packer;
        lb_rate_pool direct_rates, routed_rates;
        lb_interface_speed interface;         /* that direct connections use */
        uint64_t threshold, direct_threshold; /* as in the controller's table */
        bool has_relays;
        lb_demand_report demand;
        lb_sends done; /* until they are called back */
        int sleepers;  /* threads in lb_transport_sleep, which `done` alone does not wake */
        lb_transport_counters counters;
    } out;
    lb_egress egress;
    lb_unpacker unpacker;
    struct {
        bool happened;
        lb_error error;
        lb_time report_at; /* LB_NEVER while all is well, and again once the user has been told */
    } failure;
    lb_routed_state routed;
    lb_awg_state awg;
    lb_lease_table leases;
};
