/* Many ranks' stacks as one tree, from the outermost frame in. No I/O but the printing. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct lb_stack_tree lb_stack_tree;

lb_stack_tree *lb_stack_tree_new(size_t ranks);
void lb_stack_tree_free(lb_stack_tree *tree);

/* Notes that the rank has this frame inside that of `outer`, and returns its node. */
lb_stack_tree *lb_stack_tree_enter(lb_stack_tree *outer, const char *frame, size_t rank);

/* A line for each node, with its ranks: "[0-3] main at solver.c:12". */
void lb_stack_tree_print(const lb_stack_tree *tree, FILE *out);
