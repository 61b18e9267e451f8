/* The figure of a sweep. Each panel has a plot of the medians above a plot of the speed-ups, and
 * all panels have the same axes. */
#pragma once

#include "testbed/compare/results.h"
#include "testbed/compare/sweep.h"
#include "testbed/figure/canvas.h"

void lb_draw_panels(lb_canvas *canvas, const lb_results *results, const lb_sweep *sweep);
