/* Rewrites the hosts that a user names for mpirun into what Open MPI reads rightly: every host
 * under its own name, and with no more slots than the topology gives it. No I/O.
 *
 * Left alone, Open MPI takes two names of one host for two hosts, runs ranks on the head node, and
 * gives a host one slot or one for each core of the machine, depending on where it is named. */
#pragma once

#include "topologies/model/topology.h"

typedef struct {
    const lb_topology *topology;
    const char *local;   /* the name of the node on which mpirun runs */
    bool oversubscribes; /* The user's counts stand, even above the topology's. */
    bool in_sequence;    /* Each entry places one rank, so none may be left out or changed. */
    bool lowered;        /* Set when a host was given fewer slots than its entries asked for. */
    uint32_t entries;    /* Set to the number of entries in the list that was read last. */
} lb_host_rules;

/* The value of --host, for a program of so many ranks, or 0 for as many as fit. The caller frees
 * the result, and adds the place to an error. */
char *lb_host_list_rewrite(lb_host_rules *rules, const char *list, uint32_t ranks, lb_error *error);

/* The text of a host file or a rank file. A host that is named once and without a count stays so,
 * and takes Open MPI's default number of slots. An error begins with the path. */
char *lb_host_file_rewrite(lb_host_rules *rules, const char *path, const char *text,
                           lb_error *error);
