/* The hosts' ends of the links: a TAP for each NIC.
 *
 * A write to a TAP runs the host's TCP at once, so its reply can be read before the clock moves. */
#pragma once

#include "clock/keeper/keeper.h"
#include "clock/keeper/tcp.h"

typedef struct lb_hosts lb_hosts;

lb_hosts *lb_hosts_new(lb_keeper *keeper, lb_links *links, lb_rotor *rotor);
void lb_hosts_attach(lb_hosts *hosts, uint32_t directed_link, int tap);

/* For a host on another machine, which forwards nothing. `deliver` stands for writing to its TAP,
 * and the second function for reading from it, with the time of lb_held_until. */
typedef void lb_remote_delivery(void *context, uint32_t directed_link, const lb_packet *packet);
void lb_hosts_attach_remote(lb_hosts *hosts, uint32_t directed_link, lb_remote_delivery *deliver,
                            void *context);
void lb_hosts_send(lb_hosts *hosts, uint32_t directed_link, lb_packet *packet, lb_time due);

lb_tcp *lb_hosts_tcp(const lb_hosts *hosts);
void lb_hosts_start_traffic(lb_hosts *hosts, lb_keeper_traffic traffic);

/* For lb_links_io. */
bool lb_hosts_is_in_transit(const lb_hosts *hosts, uint32_t directed_link, const lb_packet *packet);
void lb_hosts_deliver(lb_hosts *hosts, uint32_t directed_link, lb_packet *packet, lb_path_cost cost,
                      lb_delivery_tracker *onward);
