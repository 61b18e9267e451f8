/* The command's side of --profile. It starts the collection, a file to which ranks append as
 * common/abi/profile.h describes, and afterwards makes the user's CSV file of it. */
#pragma once

#include "common/user.h"
#include "topologies/model/topology.h"

bool lb_profile_start(const char *collection, const lb_topology *topology, lb_error *error);

/* Only a whole profile is put at `path`. One that lacks a rank is marked as partial, and goes into
 * a file beside it, or into `path` if that is a stream. That is a failure, unless the command has
 * failed already, whose exit status says more. */
bool lb_profile_save(const char *collection, const char *path, lb_user writer, bool command_failed,
                     lb_error *error);
