/* The results of `lambdabed check` as JUnit's XML, which CI systems display. */
#pragma once

#include "testbed/check/suite.h"

void lb_junit_write(FILE *out, const lb_suite *suites, size_t count);
