/* The figure of a list of variants: a bar for each, with its speed-up beside it. */
#pragma once

#include "testbed/compare/results.h"
#include "testbed/figure/canvas.h"

void lb_draw_bars(lb_canvas *canvas, const lb_results *results);
