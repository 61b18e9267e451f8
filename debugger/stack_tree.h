/* Many ranks' stacks as one tree, from the outermost frame in. No I/O but the printing. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct lb_tree lb_tree;

lb_tree *lb_tree_new(size_t ranks);
void lb_tree_free(lb_tree *tree);

/* Notes that the rank has this frame inside that of `outer`, and returns its node. */
lb_tree *lb_tree_enter(lb_tree *outer, const char *frame, size_t rank);

/* A line for each node, with its ranks: "[0-3] main at solver.c:12". */
void lb_tree_print(const lb_tree *tree, FILE *out);
