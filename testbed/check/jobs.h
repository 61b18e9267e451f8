/* Tests the user's expectations about jobs, and with them the topology's events. Each job gets a
 * fresh cluster from `lambdabed run`, since events leave a cluster changed. */
#pragma once

#include "testbed/check/suite.h"

/* The group "jobs". `run` has the words that begin `lambdabed run` for this topology. It is NULL
 * for a cluster that is up already, and then the jobs are skipped. */
void lb_check_jobs(const lb_topology *topology, const lb_strv *run, lb_suite *suite);
