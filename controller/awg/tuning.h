/* Tunes the boards' lasers to the wanted rings, leaving out the hosts that have failed. Each
 * change begins an epoch, in which the boards form their rings anew and then report that. The
 * wanted rings are kept in a file, so that they outlast a restart. */
#pragma once

#include "controller/awg/rings.h"

/* After a restart of the controller, a board that has not come back by then counts as failed. */
#define LB_BOARDS_TIMEOUT (3 * LB_SECOND)

typedef struct {
    lb_rings rings;
    char *path;              /* of the file that keeps the wanted rings */
    uint64_t epoch;          /* 0 until the first tuning */
    lb_time boards_deadline; /* for the first tuning */
    bool stale;              /* the next update begins an epoch */
    struct {
        unsigned connections;
        bool cut;         /* its port on the router is down */
        uint64_t settled; /* the epoch that it has reported */
    } boards[LB_AWG_MAX_HOSTS];
} lb_awg_tuning;

/* The file lies beside the circuits' state file. */
bool lb_awg_tuning_init(lb_awg_tuning *tuning, const lb_topology *topology, const char *state_path,
                        lb_time now, lb_error *error);
void lb_awg_tuning_clear(lb_awg_tuning *tuning);

/* Saves the rings and takes them on. */
bool lb_awg_tuning_want(lb_awg_tuning *tuning, const lb_rings *rings, lb_error *error);

/* Call it after any change, once the router is programmed. */
void lb_awg_tuning_update(lb_awg_tuning *tuning, lb_time now);

/* Whether every board in a ring has reported the present epoch. */
bool lb_awg_tuning_is_settled(const lb_awg_tuning *tuning);

/* For a board: {"ok", "epoch", "ring", "wavelength"}. */
json_t *lb_awg_tuning_board_json(const lb_awg_tuning *tuning, uint32_t host);

/* For users: {"ok", "settled", "rings", "hosts": [{"name", "state", "wavelength", "next"}]}. */
json_t *lb_awg_tuning_json(const lb_awg_tuning *tuning);
