/* Asks Open vSwitch where each packet goes.
 *
 * The timekeeper is one more OpenFlow client of each switch. It hands the switch a train's first
 * frame as a packet-out to the flow table, followed by a barrier. Whatever has come out of the
 * switch's ports, which are TAPs, by the barrier's reply is the answer: none, one or many frames,
 * perhaps with new headers. The switch tells of every change to a flow or a group, before the
 * barrier of whoever made it is answered. The clock stands still while a switch is asked. */
#pragma once

#include "clock/keeper/keeper.h"
#include "clock/keeper/links.h"

typedef struct lb_switches lb_switches;

/* `folder` has the switches' management sockets. */
lb_switches *lb_switches_new(lb_keeper *keeper, lb_links *links, const char *folder, bool caches);
void lb_switches_attach(lb_switches *switches, uint32_t directed_link, int tap);

/* For lb_links_io. A switch that is not running drops everything. */
void lb_switches_route(lb_switches *switches, lb_train *train, uint32_t directed_link,
                       lb_packet *packet);

/* Returns once the switch has noticed a change to one of its ports, and told the controller. */
void lb_switches_await_port_change(lb_switches *switches, uint32_t node);

uint64_t lb_switches_questions(const lb_switches *switches);
