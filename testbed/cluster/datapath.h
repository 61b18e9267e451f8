/* Open vSwitch forwards in the kernel, where that has its module, or else in its daemon. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

typedef enum {
    LB_DATAPATH_USERSPACE,
    LB_DATAPATH_KERNEL,
} lb_datapath;

const char *lb_datapath_name(lb_datapath datapath);

/* The module's generic netlink family, or 0 without the module. Asking loads it. */
uint16_t lb_datapath_family(void);

/* From "auto", "kernel" or "userspace". Without root, "auto" is the last. */
bool lb_datapath_choose(const char *text, lb_datapath *datapath, lb_error *error);

/* Whether this process may make TAPs, as far as the device decides that. */
bool lb_datapath_check_tun(lb_error *error);

/* Whether it has the devices and rights that it needs. Without them, Open vSwitch starts all the
 * same, and forwards nothing. */
bool lb_datapath_check(lb_datapath datapath, lb_error *error);
