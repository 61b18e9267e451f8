/* POSIX access control lists. Root's daemons trust their folders, so those stay root's, and a list
 * lets chosen users in. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

typedef struct {
    bool is_group;
    uint32_t id;
    uint16_t rights; /* R_OK, W_OK and X_OK */
} lb_admission;

#define LB_MAX_ADMISSIONS 2

/* Closes a folder to all but the user whose it is, and these. */
bool lb_folder_admit(const char *path, const lb_admission *admitted, size_t count, lb_error *error);
