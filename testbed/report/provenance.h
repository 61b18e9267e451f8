/* What a report records so that its run can be repeated. */
#pragma once

#include "testbed/report/model.h"
#include "topologies/model/topology.h"

/* With `of_command`, this process's command line and MCA parameters are part of it. A
 * `command_line` that is not NULL takes the place of this process's. */
lb_provenance lb_provenance_collect(const lb_topology *topology, bool of_command,
                                    char *const *command_line);

/* Two of its parts, which the caller frees. */
lb_strv lb_provenance_command(void);
char *lb_provenance_source(const lb_topology *topology);
