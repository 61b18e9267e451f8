/* The frames that wait at a rotor's hosts, and the packets that their destinations put together. */
#pragma once

#include "clock/keeper/rotor_state.h"

/* Those of the frames that have not been delivered are lost. */
void lb_rotor_settle(lb_rotor *rotor, lb_held_packet *one, uint64_t frames, lb_time now);

/* One at a time, since the timekeeper looks at the effects of each. */
void lb_rotor_deliver(lb_event *event, lb_time now);

lb_run_queue *lb_rotor_first_own(const lb_output_queue *ahead);

lb_run_queue *lb_rotor_first_waiting(lb_output_queue *ahead);

void lb_rotor_enqueue(lb_rotor *rotor, uint32_t host, lb_frame_run frames);

/* Takes the frames before `end` out of the first run of one of the host's queues. */
void lb_rotor_dequeue(lb_rotor *rotor, uint32_t host, lb_run_queue *queue, unsigned end);

void lb_rotor_note_loss(const lb_held_packet *one, uint32_t directed_link);

void lb_rotor_drop_first(lb_rotor *rotor, uint32_t host, lb_run_queue *queue, lb_time now);

void lb_rotor_drop_if_unjoined(lb_rotor *rotor, uint32_t host, uint32_t to, lb_time now);
