/* The operations of the control API, by subject. Each subject also has the functions by which api.c
 * tells one client of an event. Those do nothing for a client that the event does not concern. */
#pragma once

#include "controller/api/client.h"

/* status_requests.c */
extern const lb_api_operation lb_op_status, lb_op_counters, lb_op_explain;

/* circuit_requests.c */
extern const lb_api_operation lb_op_circuit_add, lb_op_circuit_del, lb_op_circuit_set,
    lb_op_circuit_list;
void lb_api_circuit_settled(lb_api_client *client, const lb_circuit_outcome *outcome);

/* route_requests.c */
extern const lb_api_operation lb_op_routes, lb_op_demand, lb_op_drained;
bool lb_api_may_send_over(const lb_api_client *client, const lb_circuit *circuit);
void lb_api_routes_changed(lb_api_client *client);
void lb_api_send_stale_routes(lb_api_client *client);
void lb_api_unsubscribe(lb_api_client *client);

/* user_route_requests.c */
extern const lb_api_operation lb_op_route_set, lb_op_route_list, lb_op_demand_list;

/* schedule_requests.c */
extern const lb_api_operation lb_op_schedule_set, lb_op_schedule_list;
void lb_api_schedule_changed(lb_api_client *client);
bool lb_api_has_yet_to_drain_schedule(const lb_api_client *client);

/* lease_requests.c */
extern const lb_api_operation lb_op_lease;
void lb_api_leases_changed(lb_api_client *client);
json_t *lb_api_lease_status(const lb_api_client *client); /* NULL if its tables need none */
void lb_api_add_leases(const lb_api_client *client, json_t *table, bool is_first);

/* awg_requests.c */
extern const lb_api_operation lb_op_awg, lb_op_awg_tune, lb_op_awg_leave, lb_op_awg_join,
    lb_op_board, lb_op_board_settled;
void lb_api_rings_updated(lb_api_client *client);
void lb_api_unregister_board(lb_api_client *client);

/* hold_requests.c */
extern const lb_api_operation lb_op_plan_hold;
void lb_api_end_hold(lb_api_client *client);
