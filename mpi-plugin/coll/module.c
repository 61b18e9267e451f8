#include "mpi-plugin/coll/module.h"

#include <string.h>
#include <sys/param.h>

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/coll/base/coll_base_util.h"

#include "common/log.h"
#include "common/memory.h"
#include "mpi-plugin/coll/movement.h"
#include "mpi-plugin/coll/reduction.h"

#define MIN_BYTES (32 * 1024) /* in a rank's result; smaller calls are not even considered */
#define REMEMBERED_PLANS 8

typedef struct {
    lb_collective call;
    uint32_t ports, budget;
    lb_coll_plan plan;
} remembered_plan;

/* MPI allows one collective at a time on a communicator, so this needs no lock. */
typedef struct {
    mca_coll_base_module_t super;
    mca_coll_base_module_t *tuned;
    mca_coll_base_module_t *usual; /* which would serve without this one: `tuned`, or `han` */
    const lb_btl_lease_calls *leases;
    bool shares_hosts;           /* some of the ranks do */
    bool has_met;                /* the ranks have had their first agreement */
    lb_coll_resources resources; /* of the whole cluster; without a network if it offers none */
    uint32_t *members;
    remembered_plan *plans;
    size_t plans_made;
    uint32_t runs;
    bool backwards; /* the next all-to-all */
} lb_coll_module;

/* The greatest of each over all ranks, so those whose least is wanted are inverted. */
typedef struct {
    uint64_t not_ports, not_budget, threshold, lacks_network;
    uint64_t call, not_call; /* a hash, which differs only in an erroneous program */
} agreement;

static agreement agree(const lb_coll_module *module, ompi_communicator_t *comm, uint64_t call,
                       int *status)
{
    lb_lease_offer offer = module->leases->offer(*module->leases->transport);
    agreement all = {~(uint64_t)offer.free_ports,
                     ~(uint64_t)offer.free_budget,
                     offer.threshold,
                     !offer.network,
                     call,
                     ~call};
    *status = module->tuned->coll_allreduce(MPI_IN_PLACE, &all, sizeof all / sizeof(uint64_t),
                                            MPI_UINT64_T, MPI_MAX, comm, module->tuned);
    return all;
}

/* Circuits join only the ranks of one job. */
static bool list_members(lb_coll_module *module, ompi_communicator_t *comm)
{
    module->members = lb_calloc((size_t)ompi_comm_size(comm), sizeof *module->members);
    for (int rank = 0; rank < ompi_comm_size(comm); rank++) {
        opal_process_name_t name = ompi_comm_peer_lookup(comm, rank)->super.proc_name;
        if (name.jobid != OPAL_PROC_MY_NAME.jobid)
            return false;
        module->members[rank] = name.vpid;
    }
    return true;
}

static bool share_hosts(const lb_lease_network *network, const uint32_t *members, int count)
{
    for (int i = 0; i < count; i++)
        for (int k = 0; k < i; k++)
            if (network->hosts[members[i]] == network->hosts[members[k]])
                return true;
    return false;
}

static int meet(lb_coll_module *module, ompi_communicator_t *comm)
{
    int status = OMPI_SUCCESS;
    module->has_met = true;
    if (!list_members(module, comm))
        return status;
    agreement all = agree(module, comm, 0, &status);
    if (status != OMPI_SUCCESS || all.lacks_network)
        return status;
    const lb_lease_network *network = module->leases->offer(*module->leases->transport).network;
    module->resources = (lb_coll_resources){network, module->members, network->ports,
                                            network->budget, all.threshold};
    module->shares_hosts = share_hosts(network, module->members, ompi_comm_size(comm));
    module->plans = lb_calloc(REMEMBERED_PLANS, sizeof *module->plans);
    return status;
}

static bool is_same_call(const lb_collective *a, const lb_collective *b)
{
    return a->kind == b->kind && a->root == b->root && a->units == b->units &&
           a->unit_size == b->unit_size && a->backwards == b->backwards;
}

static const lb_coll_plan *plan_for(lb_coll_module *module, const lb_collective *call,
                                    const lb_coll_resources *resources)
{
    for (size_t i = 0; i < MIN(module->plans_made, REMEMBERED_PLANS); i++) {
        const remembered_plan *known = &module->plans[i];
        if (is_same_call(&known->call, call) && known->ports == resources->ports &&
            known->budget == resources->budget)
            return &known->plan;
    }
    remembered_plan *fresh = &module->plans[module->plans_made++ % REMEMBERED_PLANS];
    *fresh = (remembered_plan){*call, resources->ports, resources->budget,
                               lb_coll_plan_for(call, resources)};
    static const char *const names[] = {"broadcast", "allreduce", "allgather", "all-to-all"};
    if (module->members[0] == OPAL_PROC_MY_NAME.vpid)
        lb_debug("%s of %" PRIu64 " bytes on %u ranks, with %u ports and %u circuits: at least "
                 "%.6f s on the tree, %.6f s with circuits",
                 names[call->kind], call->units * call->unit_size, call->ranks, resources->ports,
                 resources->budget, fresh->plan.tree_seconds, fresh->plan.seconds);
    return &fresh->plan;
}

typedef enum {
    STEP_ASIDE,
    USE_CIRCUITS,
    FAIL,
} decision;

/* Fills in the run for USE_CIRCUITS, and the status for FAIL. */
static decision decide(lb_coll_module *module, ompi_communicator_t *comm, lb_collective call,
                       lb_coll_run *run, int *status)
{
    if (call.units * call.unit_size < MIN_BYTES)
        return STEP_ASIDE;
    if (!module->has_met && (*status = meet(module, comm)) != OMPI_SUCCESS)
        return FAIL;
    /* `han` reduces inside each host first, so its sums round in another way than ours. */
    if (call.kind == LB_ALLREDUCE && module->usual != module->tuned && module->shares_hosts)
        return STEP_ASIDE;
    lb_coll_resources resources = module->resources;
    if (!resources.network || !plan_for(module, &call, &resources)->pays)
        return STEP_ASIDE;
    uint64_t hash = ((call.units * 1000003 + call.unit_size) * 1000003 + call.root) * 4 + call.kind;
    agreement all = agree(module, comm, hash, status);
    if (*status != OMPI_SUCCESS)
        return FAIL;
    if (all.call != ~all.not_call)
        return STEP_ASIDE;
    resources.ports = (uint32_t)~all.not_ports;
    resources.budget = (uint32_t)~all.not_budget;
    *run = (lb_coll_run){comm,
                         module->leases,
                         resources,
                         *plan_for(module, &call, &resources),
                         .rank = (uint32_t)ompi_comm_rank(comm),
                         .number = module->runs++};
    return run->plan.pays ? USE_CIRCUITS : STEP_ASIDE;
}

static int broadcast(void *data, int count, ompi_datatype_t *type, int root,
                     ompi_communicator_t *comm, mca_coll_base_module_t *super)
{
    lb_coll_module *module = (lb_coll_module *)super;
    lb_collective call = {LB_BROADCAST, (uint32_t)ompi_comm_size(comm), (uint32_t)root,
                          .units = (size_t)count * type->super.size, .unit_size = 1};
    lb_coll_run run;
    int status = OMPI_SUCCESS;
    decision choice = decide(module, comm, call, &run, &status);
    if (choice == STEP_ASIDE)
        return module->usual->coll_bcast(data, count, type, root, comm, module->usual);
    bool is_root = ompi_comm_rank(comm) == root;
    return choice == FAIL ? status
                          : lb_coll_move(&run, (lb_coll_blocks){data, is_root, (size_t)count, type},
                                         (lb_coll_blocks){data, !is_root, (size_t)count, type});
}

static int allreduce(const void *input, void *result, int count, ompi_datatype_t *type,
                     ompi_op_t *operation, ompi_communicator_t *comm, mca_coll_base_module_t *super)
{
    lb_coll_module *module = (lb_coll_module *)super;
    lb_collective call = {LB_ALLREDUCE, (uint32_t)ompi_comm_size(comm), .units = (uint64_t)count,
                          .unit_size = type->super.size};
    lb_coll_run run;
    int status = OMPI_SUCCESS;
    decision choice = lb_coll_groups_alike(&call, ompi_op_is_commute(operation))
                          ? decide(module, comm, call, &run, &status)
                          : STEP_ASIDE;
    if (choice == STEP_ASIDE)
        return module->usual->coll_allreduce(input, result, count, type, operation, comm,
                                             module->usual);
    return choice == FAIL ? status
                          : lb_coll_reduce(&run, input == MPI_IN_PLACE ? result : input, result,
                                           type, operation);
}

static lb_collective call_of_blocks(lb_collective_kind kind, lb_coll_blocks output)
{
    return (lb_collective){kind, (uint32_t)output.blocks, .units = output.blocks,
                           .unit_size = output.count * output.type->super.size};
}

/* Open MPI leaves this check to the module, except in an all-to-all. */
static bool fits(lb_coll_blocks input, lb_coll_blocks output)
{
    return input.count * input.type->super.size == output.count * output.type->super.size;
}

static int allgather(const void *sent, int sent_count, ompi_datatype_t *sent_type, void *result,
                     int count, ompi_datatype_t *type, ompi_communicator_t *comm,
                     mca_coll_base_module_t *super)
{
    lb_coll_module *module = (lb_coll_module *)super;
    lb_coll_blocks output = {result, (size_t)ompi_comm_size(comm), (size_t)count, type};
    lb_coll_run run;
    int status = OMPI_SUCCESS;
    decision choice = decide(module, comm, call_of_blocks(LB_ALLGATHER, output), &run, &status);
    if (choice == STEP_ASIDE)
        return module->usual->coll_allgather(sent, sent_count, sent_type, result, count, type, comm,
                                             module->usual);
    if (choice == FAIL)
        return status;
    lb_coll_blocks input = {sent, 1, (size_t)sent_count, sent_type};
    if (sent == MPI_IN_PLACE)
        input = (lb_coll_blocks){lb_coll_block(output, run.rank), 1, output.count, type};
    return fits(input, output) ? lb_coll_move(&run, input, output) : MPI_ERR_TRUNCATE;
}

static int alltoall(const void *sent, int sent_count, ompi_datatype_t *sent_type, void *result,
                    int count, ompi_datatype_t *type, ompi_communicator_t *comm,
                    mca_coll_base_module_t *super)
{
    lb_coll_module *module = (lb_coll_module *)super;
    lb_coll_blocks output = {result, (size_t)ompi_comm_size(comm), (size_t)count, type};
    lb_collective call = call_of_blocks(LB_ALLTOALL, output);
    call.backwards = module->backwards;
    lb_coll_run run;
    int status = OMPI_SUCCESS;
    decision choice = decide(module, comm, call, &run, &status);
    if (choice == STEP_ASIDE)
        return module->tuned->coll_alltoall(sent, sent_count, sent_type, result, count, type, comm,
                                            module->tuned);
    if (choice == FAIL)
        return status;
    bool ends_on_circuits = run.plan.on_circuits[lb_schedule_steps(&run.plan.schedule) - 1];
    module->backwards = !call.backwards && ends_on_circuits && run.plan.on_circuits[0];
    lb_coll_blocks input = {sent, output.blocks, (size_t)sent_count, sent_type};
    if (sent == MPI_IN_PLACE)
        input = output;
    return fits(input, output) ? lb_coll_move(&run, input, output) : MPI_ERR_TRUNCATE;
}

static bool is_of(const ompi_communicator_t *comm, const mca_coll_base_module_t *module,
                  const char *component)
{
    const mca_coll_base_avail_coll_t *each = NULL;
    OPAL_LIST_FOREACH (each, comm->c_coll->module_list, mca_coll_base_avail_coll_t)
        if (each->ac_module == module)
            return strcmp(each->ac_component_name, component) == 0;
    return false;
}

/* Modules are enabled in rising order of priority. `han` has no all-to-all, so that is tuned's. If
 * the user has put any other above `tuned`, the collectives are left to that. */
static int enable(mca_coll_base_module_t *super, ompi_communicator_t *comm)
{
    lb_coll_module *module = (lb_coll_module *)super;
    mca_coll_base_module_t *tuned = comm->c_coll->coll_alltoall_module;
    mca_coll_base_module_t *usual = comm->c_coll->coll_allreduce_module;
    if (!is_of(comm, tuned, "tuned") || (usual != tuned && !is_of(comm, usual, "han")) ||
        comm->c_coll->coll_bcast_module != usual || comm->c_coll->coll_allgather_module != usual)
        return OMPI_ERR_NOT_FOUND;
    module->tuned = tuned;
    module->usual = usual;
    OBJ_RETAIN(tuned);
    OBJ_RETAIN(usual);
    return OMPI_SUCCESS;
}

static void construct(lb_coll_module *module)
{
    memset((char *)module + sizeof module->super, 0, sizeof *module - sizeof module->super);
    module->super.coll_module_enable = enable;
    module->super.coll_bcast = broadcast;
    module->super.coll_allreduce = allreduce;
    module->super.coll_allgather = allgather;
    module->super.coll_alltoall = alltoall;
}

static void destruct(lb_coll_module *module)
{
    if (module->tuned)
        OBJ_RELEASE(module->tuned);
    if (module->usual)
        OBJ_RELEASE(module->usual);
    free(module->members);
    free(module->plans);
}

static OBJ_CLASS_INSTANCE(lb_coll_module, mca_coll_base_module_t, construct, destruct);

mca_coll_base_module_t *lb_coll_module_new(const lb_btl_lease_calls *leases)
{
    lb_coll_module *module = OBJ_NEW(lb_coll_module);
    if (!module)
        return NULL;
    module->leases = leases;
    return &module->super;
}
