#include "debugger/stack_tree.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "scheduler/ranges.h"

#define MAX_INDENT 24

struct lb_stack_tree {
    char *frame;
    lb_stack_tree *first, *next; /* of those inside it, and beside it */
    size_t ranks;
    bool has[];
};

lb_stack_tree *lb_stack_tree_new(size_t ranks)
{
    lb_stack_tree *tree = lb_calloc(1, sizeof *tree + ranks);
    tree->ranks = ranks;
    return tree;
}

void lb_stack_tree_free(lb_stack_tree *tree)
{
    for (lb_stack_tree *next = NULL; tree; tree = next) {
        next = tree->next;
        lb_stack_tree_free(tree->first);
        free(tree->frame);
        free(tree);
    }
}

lb_stack_tree *lb_stack_tree_enter(lb_stack_tree *outer, const char *frame, size_t rank)
{
    lb_stack_tree **place = &outer->first;
    while (*place && strcmp((*place)->frame, frame) != 0)
        place = &(*place)->next;
    if (!*place) {
        *place = lb_stack_tree_new(outer->ranks);
        (*place)->frame = lb_strdup(frame);
    }
    (*place)->has[rank] = true;
    return *place;
}

static void print_inside(const lb_stack_tree *outer, int depth, FILE *out)
{
    for (const lb_stack_tree *node = outer->first; node; node = node->next) {
        char *set = lb_ranges_text(node->has, node->ranks);
        fprintf(out, "%*s[%s] %s\n", 2 * MIN(depth, MAX_INDENT), "", set, node->frame);
        free(set);
        print_inside(node, depth + 1, out);
    }
}

void lb_stack_tree_print(const lb_stack_tree *tree, FILE *out)
{
    print_inside(tree, 0, out);
}
