/* The optical NICs under a schedule, behind a switch that goes by the tags alone. */
#include <assert.h>
#include <net/ethernet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>

#include "clock/tests/network.h"
#include "common/memory.h"
#include "common/tests/unit.h"

#define MAX_HOSTS 9
#define SETUP (20 * LB_MICROSECOND)
#define SLICE (100 * LB_MICROSECOND)
#define FRAME_TIME (8 * FRAME)
#define FRAMES_A_SLICE 8

typedef struct {
    lb_topology *topology;
    lb_event_queue events;
    lb_recorder *recorder;
    lb_links *links;
    lb_rotor *rotor;
    lb_link_counters *counters;
    bool has_flows;
    lb_time now, last_delivery;
    size_t event_count;
    uint32_t sent[MAX_HOSTS][MAX_HOSTS], received[MAX_HOSTS][MAX_HOSTS]; /* payload */
} rig;

static void route(void *context, lb_train *train, uint32_t directed_link, lb_packet *label)
{
    rig *self = context;
    const lb_topology *topology = self->topology;
    const lb_circuit_schedule *schedule = topology->optical.schedule;
    for (size_t i = 0; i < 2 * schedule->circuit_count && self->has_flows; i++) {
        const lb_scheduled_circuit *each = &schedule->circuits[i / 2];
        size_t end = i % 2;
        const lb_link *in = lb_topology_optical_link(topology, each->hosts[end], each->ports[end]);
        const lb_link *out =
            lb_topology_optical_link(topology, each->hosts[!end], each->ports[!end]);
        if (in == &topology->links[directed_link / 2] &&
            lb_get16(label->bytes + ETHER_HDR_LEN) == lb_schedule_tag(0, each->slice))
            lb_links_route(self->links, train, 2 * (uint32_t)(out - topology->links) + 1, label);
    }
}

static bool is_in_transit(void *context, uint32_t directed_link, const lb_packet *packet)
{
    (void)context, (void)directed_link, (void)packet;
    return false;
}

/* Each packet must come whole, in order, and to its destination. */
static void deliver(void *context, uint32_t directed_link, lb_packet *packet, lb_path_cost cost,
                    lb_delivery_tracker *onward, lb_time now)
{
    (void)cost, (void)onward;
    rig *self = context;
    const lb_link_end *end = &self->topology->links[directed_link / 2].lower;
    uint32_t from = lb_get16(packet->bytes + packet->ip + LB_IP_SOURCE + 2) - 1;
    assert_int_equal(lb_get32(packet->bytes + packet->ip + LB_IP_DESTINATION), end->address);
    assert_int_equal(sequence_of(packet), self->received[from][end->node]);
    self->received[from][end->node] += packet->size - packet->header;
    self->last_delivery = now;
}

/* No frame may be on a link to the switch in the dark. */
static void observe(void *context, uint32_t directed_link, const lb_packet *packet, unsigned frame,
                    lb_time now)
{
    (void)context;
    lb_time began = now - 8 * lb_packet_frame_size(packet, frame);
    if (directed_link % 2 == 0)
        assert_in_range(began % (SETUP + SLICE), SETUP, SETUP + SLICE - (now - began));
}

static rig *rig_new(unsigned hosts, unsigned ports, const char *forwarding)
{
    char text[300];
    lb_error error;
    snprintf(text, sizeof text,
             "{tree: [{fanout: %u, rate: 1G}], optical: {rate: 1G, ports: %u, setup: 20us, "
             "schedule: {kind: round-robin, slice: 100us}, forwarding: %s}}",
             hosts, ports, forwarding);
    rig *self = lb_calloc(1, sizeof *self);
    self->topology = lb_topology_parse("rotor.yaml", text, strlen(text), &error);
    assert(self->topology);
    self->has_flows = true;
    self->counters = lb_calloc(2 * self->topology->link_count, sizeof *self->counters);
    self->recorder = lb_recorder_new(self->topology);
    self->links = lb_links_new(self->topology, &self->events, self->counters, self->recorder,
                               &(lb_links_io){self, route, is_in_transit, deliver, observe});
    for (size_t link = 0; link < self->topology->link_count; link++)
        lb_links_watch(self->links, link, true);
    self->rotor = lb_rotor_new(self->topology, &self->events, self->links, self->counters);
    lb_rotor_start(self->rotor, self->topology->optical.schedule, 0, 0);
    return self;
}

static void run(rig *self, lb_time until)
{
    for (lb_queued_event first;
         (first = lb_event_queue_first(&self->events)).event && first.time <= until;
         self->event_count++)
        first.event->happen(first.event, self->now = first.time);
    self->now = until == LB_NEVER ? self->now : until;
}

static void rig_free(rig *self)
{
    lb_rotor_free(self->rotor);
    lb_links_free(self->links);
    lb_recorder_free(self->recorder);
    lb_event_queue_clear(&self->events);
    lb_topology_free(self->topology);
    free(self->counters);
    free(self);
}

static void send_tracked(rig *self, unsigned from, unsigned to, uint32_t payload,
                         lb_delivery_tracker *tracker)
{
    const lb_topology *topology = self->topology;
    lb_packet *packet =
        tcp_packet((segment_spec){from, to, .sequence = self->sent[from][to], .payload = payload});
    lb_put32(packet->bytes + packet->ip + LB_IP_DESTINATION,
             lb_topology_optical_link(topology, to, 0)->lower.address);
    uint32_t link = 2 * (uint32_t)(lb_topology_optical_link(topology, from, 0) - topology->links);
    assert_true(lb_rotor_carries(self->rotor, link, packet));
    lb_rotor_send(self->rotor, (lb_rotor_sender){link, self, NULL, tracker}, packet, self->now);
    self->sent[from][to] += payload;
    lb_packet_release(packet);
}

static void send_slices(rig *self, unsigned from, unsigned to, unsigned slices)
{
    for (unsigned i = 0; i < slices; i++)
        send_tracked(self, from, to, FRAMES_A_SLICE * SEGMENT, NULL);
}

/* Returns when the last packet came. */
static lb_time finish(rig *self)
{
    run(self, LB_NEVER);
    assert_memory_equal(self->received, self->sent, sizeof self->sent);
    for (size_t i = 0; i < 2 * self->topology->link_count; i++)
        assert_int_equal(self->counters[i].drops, 0);
    lb_time last = self->last_delivery;
    rig_free(self);
    return last;
}

static void a_frame_that_would_not_finish_waits_for_the_next_cycle(void **state)
{
    (void)state;
    for (lb_time late = 0; late < 2; late++) {
        rig *self = rig_new(4, 1, "direct");
        lb_time now = SETUP + SLICE - FRAME_TIME - 1 + late;
        run(self, now);
        send_tracked(self, 0, 3, SEGMENT, NULL); /* They meet in the first slice. */
        assert_int_equal(finish(self), (late ? 3 * (SETUP + SLICE) + SETUP : now) + 2 * FRAME_TIME);
    }
}

static void an_idle_rotor_has_no_events(void **state)
{
    (void)state;
    rig *self = rig_new(8, 2, "two-hop");
    run(self, LB_SECOND);
    assert_int_equal(self->event_count, 0);
    send_slices(self, 0, 1, 1);
    run(self, 2 * LB_SECOND);
    assert_int_equal(self->events.count, 0);
    finish(self);
}

static lb_time time_of_one_pair(const char *forwarding)
{
    rig *self = rig_new(8, 1, forwarding);
    send_slices(self, 2, 5, 70);
    return finish(self);
}

static void two_hops_give_one_pair_every_slice(void **state)
{
    (void)state;
    assert_in_range(time_of_one_pair("direct") / (SETUP + SLICE), 69 * 7, 70 * 7);
    assert_in_range(time_of_one_pair("two-hop") / (SETUP + SLICE), 70, 70 + 7);
}

static lb_time time_of_all_pairs(const char *forwarding)
{
    rig *self = rig_new(8, 1, forwarding);
    for (unsigned pair = 0; pair < 64; pair++)
        send_slices(self, pair / 8, pair % 8, pair / 8 == pair % 8 ? 0 : 5);
    return finish(self);
}

static void uniform_traffic_loses_nothing_to_two_hops(void **state)
{
    (void)state;
    assert_int_equal(time_of_all_pairs("direct") / (SETUP + SLICE), 5 * 7);
    assert_int_equal(time_of_all_pairs("two-hop"), time_of_all_pairs("direct"));
}

static void random_traffic_arrives_whole_and_in_order(void **state)
{
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    for (unsigned hosts = 2; hosts <= MAX_HOSTS; hosts++) {
        rig *self = rig_new(hosts, 1 + hosts % 3, hosts % 4 ? "two-hop" : "direct");
        for (int i = 0; i < 300; i++) {
            unsigned from = (unsigned)nrand48(seed) % hosts;
            unsigned to = (from + 1 + (unsigned)nrand48(seed) % (hosts - 1)) % hosts;
            send_tracked(self, from, to, 1 + (uint32_t)nrand48(seed) % 60000, NULL);
            run(self, self->now + nrand48(seed) % SLICE);
        }
        finish(self);
    }
}

static void a_new_cycle_is_like_the_first_whatever_went_before(void **state)
{
    (void)state;
    rig *self = rig_new(8, 1, "two-hop");
    lb_time first = 0;
    for (unsigned before = 1; before < 8; before++) {
        lb_time began = before * 1000 * (SETUP + SLICE);
        run(self, began);
        lb_rotor_start(self->rotor, self->topology->optical.schedule, 0, began);
        send_slices(self, 0, 2, 1);
        send_slices(self, 0, 5, 1);
        send_tracked(self, 0, 4, 3 * SEGMENT, NULL);
        run(self, LB_NEVER);
        first = first ? first : self->last_delivery - began;
        assert_int_equal(self->last_delivery - began, first);
        send_slices(self, 0, before, 20);
    }
    finish(self);
}

static void note_end(lb_delivery_tracker *tracker, lb_time now)
{
    (void)now;
    tracker->ended = NULL;
}

static void without_the_switchs_flows_nothing_passes(void **state)
{
    (void)state;
    rig *self = rig_new(4, 1, "two-hop");
    lb_delivery_tracker tracker = {.ended = note_end};
    self->has_flows = false;
    send_tracked(self, 0, 1, 30 * SEGMENT, &tracker);
    run(self, LB_NEVER);
    assert_null(tracker.ended);
    assert_int_equal(tracker.delivered | self->received[0][1], 0);
    rig_free(self);
}

static void frames_that_the_next_schedule_strands_are_counted_as_lost(void **state)
{
    (void)state;
    rig *self = rig_new(4, 1, "direct");
    lb_delivery_tracker tracker = {.ended = note_end};
    send_tracked(self, 0, 3, 10 * SEGMENT, &tracker);
    run(self, 2 * SLICE);
    lb_rotor_start(self->rotor, &(lb_circuit_schedule){0}, 1, self->now);
    run(self, LB_NEVER);
    assert_null(tracker.ended);
    assert_int_equal(tracker.delivered, (1 << FRAMES_A_SLICE) - 1);
    assert_int_equal(self->counters[2 * self->topology->optical.first_link].drops, 2);
    rig_free(self);
}

static lb_nic *same_nic(void *context, lb_nic *last, uint32_t address)
{
    (void)context, (void)address;
    return last;
}

static void open_from(rig *self, lb_tcp *tcp, lb_nic *nic, segment_spec spec)
{
    const lb_link *link = lb_topology_optical_link(self->topology, spec.from, 0);
    uint32_t number = 2 * (uint32_t)(link - self->topology->links);
    lb_nic_init(nic, &self->events, self->links, number, &self->counters[number]);
    nic->rotor = self->rotor;
    lb_links_watch(self->links, number / 2, false);
    lb_packet *packet = tcp_packet(spec);
    lb_put32(packet->bytes + packet->ip + LB_IP_SOURCE, link->lower.address);
    lb_put32(packet->bytes + packet->ip + LB_IP_DESTINATION,
             lb_topology_optical_link(self->topology, spec.to, 0)->lower.address);
    lb_tcp_send(tcp, nic, packet, self->now);
    lb_packet_release(packet);
}

static void tcp_sends_nothing_again_while_the_answer_waits_for_its_slice(void **state)
{
    (void)state;
    rig *self = rig_new(4, 1, "direct");
    lb_circuit_schedule *schedule = self->topology->optical.schedule;
    schedule->lengths[1] = schedule->lengths[2] = LB_SECOND / SLICE;
    lb_rotor_start(self->rotor, schedule, 0, 0);
    lb_tcp *tcp = lb_tcp_new(&self->events, (lb_tcp_io){.route = same_nic});
    lb_nic nics[2];
    open_from(self, tcp, &nics[0], (segment_spec){0, 3, .flags = TH_SYN});
    run(self, 2 * SLICE);
    open_from(self, tcp, &nics[1], (segment_spec){3, 0, TH_SYN | TH_ACK, .acknowledged = 1});
    run(self, 2 * LB_SECOND + 2 * LB_MILLISECOND);
    assert_int_equal(nics[0].counters->packets, 1);
    assert_true(self->last_delivery > 2 * LB_SECOND); /* the answer */
    lb_tcp_free(tcp);
    rig_free(self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_that_would_not_finish_waits_for_the_next_cycle),
        cmocka_unit_test(an_idle_rotor_has_no_events),
        cmocka_unit_test(two_hops_give_one_pair_every_slice),
        cmocka_unit_test(uniform_traffic_loses_nothing_to_two_hops),
        cmocka_unit_test(random_traffic_arrives_whole_and_in_order),
        cmocka_unit_test(a_new_cycle_is_like_the_first_whatever_went_before),
        cmocka_unit_test(without_the_switchs_flows_nothing_passes),
        cmocka_unit_test(frames_that_the_next_schedule_strands_are_counted_as_lost),
        cmocka_unit_test(tcp_sends_nothing_again_while_the_answer_waits_for_its_slice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
