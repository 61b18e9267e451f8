/* The planners, and the table that names them. A planner is what `--plan METHOD` selects.
 *
 * A static planner chooses once, before a job starts. A live planner is called again and again with
 * the traffic that the ranks of running jobs report. Neither does any I/O or reads a clock.
 *
 * To add one, define its lb_planner in a new file in methods/, list that file in meson.build, and
 * add a row to LB_PLANNERS. Callers ask a planner for its properties, and do not test its name. */
#pragma once

#include "common/abi/leases.h"
#include "controller/planner/choose_circuits.h"

/* Messages list the methods in this order. A plan that is all zeros has the first. */
#define LB_PLANNERS(ROW)                                                                           \
    ROW(LB_PLAN_NONE, lb_planner_none)                                                             \
    ROW(LB_PLAN_STATIC, lb_planner_static)                                                         \
    ROW(LB_PLAN_SWITCH, lb_planner_switch)                                                         \
    ROW(LB_PLAN_COMMUNICATION, lb_planner_communication)                                           \
    ROW(LB_PLAN_BALANCED, lb_planner_balanced)                                                     \
    ROW(LB_PLAN_SCHEDULE, lb_planner_schedule)                                                     \
    ROW(LB_PLAN_ON_DEMAND, lb_planner_on_demand)                                                   \
    ROW(LB_PLAN_ONLINE, lb_planner_online)

typedef enum {
    LB_RANKS_IN_ORDER,      /* host by host, as mpirun places them */
    LB_RANKS_BY_TRAFFIC,    /* heavy partners on one leaf */
    LB_RANKS_MOVE_IF_ASKED, /* in order, or with --place whichever of the two is quicker */
} lb_rank_policy;

struct lb_live_input;

/* Whoever takes a live step in the place of a planner that has a process of its own. */
typedef struct {
    bool (*step)(void *context, const struct lb_live_input *input, lb_splits *splits);
    void (*finish_step)(void *context); /* once the circuits have been asked to follow the splits */
    void (*end_jobs)(void *context);    /* when the last job has left */
    void *context;
} lb_live_delegate;

/* What a live planner is given at each step. Times are emulated seconds. */
typedef struct lb_live_input {
    const lb_plan_resources *resources;
    const lb_demand *recent; /* the traffic since the last step; merged */
    double setup;            /* of a circuit */
    double period;           /* at least this much has passed since the last step */
    lb_live_delegate delegate;
} lb_live_input;

typedef struct {
    const char *name;
    bool needs_traffic;   /* It plans from a traffic file. */
    bool uses_standing;   /* Its circuits are the topology's `connect`. */
    bool splits_traffic;  /* It may choose shares. Otherwise messages take shortest paths. */
    bool whenever_sooner; /* Its messages take circuits by our rule; see circuit_rule.h. */
    bool makes_schedule;  /* It chooses a schedule, and no circuits. */
    lb_rank_policy ranks;
    lb_collective_policy collectives;

    /* A static planner has this alone. The demand is merged. */
    lb_splits (*choose)(const lb_plan_resources *resources, const lb_demand *demand);

    /* A live planner has these. Its state is `state_size` bytes, which start as zeros. */
    size_t state_size;
    /* The splits fit the resources before and after. Returns whether it has changed them. */
    bool (*step)(void *state, const lb_live_input *input, lb_splits *splits);
    /* Optional. A job has ended, and the `relays` of its transfers are about to be freed. */
    void (*forget_job)(void *state, const bool *relays);
    /* Frees what the state points to. */
    void (*clear)(void *state);
} lb_planner;

#define LB_PLANNER_CONSTANT(method, planner) method,
typedef enum {
    LB_PLANNERS(LB_PLANNER_CONSTANT) LB_PLAN_METHOD_COUNT,
    /* A user's FILE.py, before a job and live. No list of methods has these two. */
    LB_PLAN_PYTHON,
    LB_PLAN_PYTHON_LIVE,
} lb_plan_method;

#define LB_DEFAULT_METHOD LB_PLAN_BALANCED /* for a traffic file */

#define LB_PLANNER_DECLARATION(method, planner) extern const lb_planner planner;
LB_PLANNERS(LB_PLANNER_DECLARATION)
extern const lb_planner lb_planner_python, lb_planner_python_live;

const lb_planner *lb_planner_of(lb_plan_method method);
const char *lb_method_name(lb_plan_method method);
bool lb_method_is_live(lb_plan_method method);
lb_circuit_rule lb_method_rule(const lb_topology *topology, lb_plan_method method);

/* The planner's policy, as far as the topology allows it. Only circuits between hosts are leased.
 */
lb_collective_policy lb_method_collectives(const lb_topology *topology, lb_plan_method method);

/* Letter case makes no difference. The error suggests a name, or lists them all. A path that ends
 * in .py gives LB_PLAN_PYTHON. */
bool lb_method_parse(const char *text, lb_plan_method *method, lb_error *error);

/* For help texts and errors: "none, static or switch". It lists the methods that pass the filter,
 * or all for NULL. The caller frees it. */
char *lb_method_names(bool (*filter)(lb_plan_method method));
