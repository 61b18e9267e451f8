/* MPI's one-sided operations become commands. An origin's data is copied at once, so only what is
 * fetched is ever locally incomplete. */
#include "mpi-plugin/osc/window.h"

#include "common/memory.h"

typedef struct {
    int rank;
    ptrdiff_t displacement;
    int count;
    ompi_datatype_t *type;
} target_buffer;

typedef struct {
    lb_osc_command_kind kind;
    MPI_Op operation;
    lb_osc_buffer data, expected, result;
    ompi_request_t **request; /* or NULL */
} access_request;

static lb_osc_buffer buffer_of(const void *address, int count, ompi_datatype_t *type)
{
    return (lb_osc_buffer){(void *)address, (size_t)count, type};
}

static int check(const lb_window *window, target_buffer target, const access_request *what)
{
    const lb_osc_peer *peer = &window->peers[target.rank];
    if (!window->fenced && !peer->started && !peer->locked)
        return OMPI_ERR_RMA_SYNC;
    size_t size = lb_osc_buffer_size(buffer_of(NULL, target.count, target.type));
    if (lb_osc_buffer_size(what->data) > size ||
        (what->kind != LB_OSC_UPDATE && lb_osc_buffer_size(what->result) < size))
        return MPI_ERR_TYPE;
    if (window->dynamic || size == 0)
        return OMPI_SUCCESS;
    const lb_extent *extent = &window->extents[target.rank];
    ptrdiff_t gap = 0;
    ptrdiff_t span = opal_datatype_span(&target.type->super, (size_t)target.count, &gap);
    ptrdiff_t first = target.displacement * (ptrdiff_t)extent->unit + gap;
    return first >= 0 && first + span <= (ptrdiff_t)extent->size ? OMPI_SUCCESS
                                                                 : OMPI_ERR_RMA_RANGE;
}

static lb_osc_command *new_command(const lb_window *window, target_buffer target,
                                   const access_request *what)
{
    const void *description = NULL;
    lb_osc_check(ompi_datatype_get_pack_description(target.type, &description));
    size_t type_size = ompi_datatype_pack_description_length(target.type);
    size_t data_size = lb_osc_buffer_size(what->data);
    size_t size =
        sizeof(lb_osc_command) + type_size + data_size + lb_osc_buffer_size(what->expected);
    const lb_extent *extent = &window->extents[target.rank];
    lb_osc_command *command = lb_malloc(size);
    memset(command, 0, sizeof *command);
    command->size = size;
    command->address = extent->base + (uint64_t)target.displacement * extent->unit;
    command->type_size = type_size;
    command->data_size = data_size;
    command->kind = (int32_t)what->kind;
    command->operation = PMPI_Op_c2f(what->operation);
    command->count = target.count;
    memcpy(command->rest, description, type_size);
    lb_osc_buffer_pack(what->data, command->rest + type_size);
    lb_osc_buffer_pack(what->expected, command->rest + type_size + data_size);
    return command;
}

static int free_request(ompi_request_t **request)
{
    if (!REQUEST_COMPLETE(*request))
        return MPI_ERR_REQUEST;
    OMPI_REQUEST_FINI(*request);
    OBJ_RELEASE(*request);
    *request = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

static ompi_request_t *new_request(ompi_win_t *win)
{
    ompi_request_t *request = OBJ_NEW(ompi_request_t);
    OMPI_REQUEST_INIT(request, false);
    request->req_type = OMPI_REQUEST_WIN;
    request->req_state = OMPI_REQUEST_ACTIVE;
    request->req_status = ompi_status_empty;
    request->req_mpi_object.win = win;
    request->req_free = free_request;
    return request;
}

static int issue(ompi_win_t *win, target_buffer target, access_request what)
{
    lb_window *window = lb_window_of(win);
    if (what.operation == MPI_NO_OP)
        what.data.count = 0;
    int status = check(window, target, &what);
    if (status != OMPI_SUCCESS)
        return status;
    lb_window_wait(&window->buffered, lb_osc_max_buffered);
    bool fetches = what.kind != LB_OSC_UPDATE;
    ompi_request_t *request = what.request && fetches ? new_request(win) : NULL;
    if (what.request)
        *what.request = request ? request : &ompi_request_empty;
    lb_osc_command *command = new_command(window, target, &what);
    pthread_mutex_lock(&lb_osc_mutex);
    lb_window_send_command(window, target.rank, command, fetches ? &what.result : NULL, request);
    pthread_mutex_unlock(&lb_osc_mutex);
    return OMPI_SUCCESS;
}

/* The parameters that Open MPI's functions have in common, and the same as arguments. */
#define ORIGIN const void *data, int data_count, ompi_datatype_t *data_type
#define RESULT void *result, int result_count, ompi_datatype_t *result_type
#define TARGET int rank, ptrdiff_t displacement, int count, ompi_datatype_t *type
#define THE_ORIGIN data, data_count, data_type
#define THE_RESULT result, result_count, result_type
#define THE_TARGET rank, displacement, count, type

static int raccumulate(ORIGIN, TARGET, MPI_Op op, ompi_win_t *win, ompi_request_t **request)
{
    return issue(win, (target_buffer){THE_TARGET},
                 (access_request){LB_OSC_UPDATE, op, buffer_of(THE_ORIGIN), .request = request});
}

static int rget_accumulate(ORIGIN, RESULT, TARGET, MPI_Op op, ompi_win_t *win,
                           ompi_request_t **request)
{
    return issue(win, (target_buffer){THE_TARGET},
                 (access_request){LB_OSC_FETCH_UPDATE, op, buffer_of(THE_ORIGIN),
                                  .result = buffer_of(THE_RESULT), .request = request});
}

static int compare_and_swap(const void *data, const void *expected, void *result,
                            ompi_datatype_t *type, int rank, ptrdiff_t displacement,
                            ompi_win_t *win)
{
    return issue(win, (target_buffer){rank, displacement, 1, type},
                 (access_request){LB_OSC_COMPARE_AND_SWAP, MPI_REPLACE, buffer_of(data, 1, type),
                                  buffer_of(expected, 1, type), buffer_of(result, 1, type), NULL});
}

static int accumulate(ORIGIN, TARGET, MPI_Op op, ompi_win_t *win)
{
    return raccumulate(THE_ORIGIN, THE_TARGET, op, win, NULL);
}

static int get_accumulate(ORIGIN, RESULT, TARGET, MPI_Op op, ompi_win_t *win)
{
    return rget_accumulate(THE_ORIGIN, THE_RESULT, THE_TARGET, op, win, NULL);
}

static int fetch_and_op(const void *data, void *result, ompi_datatype_t *type, int rank,
                        ptrdiff_t displacement, MPI_Op op, ompi_win_t *win)
{
    return get_accumulate(data, 1, type, result, 1, type, rank, displacement, 1, type, op, win);
}

static int rput(ORIGIN, TARGET, ompi_win_t *win, ompi_request_t **request)
{
    return raccumulate(THE_ORIGIN, THE_TARGET, MPI_REPLACE, win, request);
}

static int put(ORIGIN, TARGET, ompi_win_t *win)
{
    return rput(THE_ORIGIN, THE_TARGET, win, NULL);
}

static int rget(RESULT, TARGET, ompi_win_t *win, ompi_request_t **request)
{
    return rget_accumulate(NULL, 0, MPI_BYTE, THE_RESULT, THE_TARGET, MPI_NO_OP, win, request);
}

static int get(RESULT, TARGET, ompi_win_t *win)
{
    return rget(THE_RESULT, THE_TARGET, win, NULL);
}

void lb_window_add_operations(ompi_osc_base_module_t *module)
{
    module->osc_put = put;
    module->osc_get = get;
    module->osc_accumulate = accumulate;
    module->osc_compare_and_swap = compare_and_swap;
    module->osc_fetch_and_op = fetch_and_op;
    module->osc_get_accumulate = get_accumulate;
    module->osc_rput = rput;
    module->osc_rget = rget;
    module->osc_raccumulate = raccumulate;
    module->osc_rget_accumulate = rget_accumulate;
}
