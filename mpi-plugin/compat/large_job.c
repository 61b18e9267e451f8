#include "mpi-plugin/compat/large_job.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ompi/mca/pml/base/base.h"
#include "opal/mca/btl/base/base.h"

#include "common/abi/address_table.h"
#include "common/descriptors.h"
#include "common/memory.h"

static bool adds_on_demand;
static const void *table;
static const char *known_hosts;
static size_t host_stride;

bool lb_large_job_adds_on_demand(void)
{
    return adds_on_demand;
}

const void *lb_large_job_table(void)
{
    return adds_on_demand ? table : NULL;
}

void lb_large_job_name_hosts(const char *hosts, size_t stride)
{
    known_hosts = hosts;
    host_stride = stride;
}

#if OMPI_MAJOR_VERSION == 4

#define PML "ob1"
#define PML_KEY "pml.base."

static opal_pmix_base_module_fence_nb_fn_t fence;
static opal_pmix_base_module_get_fn_t get;

static bool is_only_network(void)
{
    mca_btl_base_selected_module_t *each = NULL;
    OPAL_LIST_FOREACH (each, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t) {
        const char *name = each->btl_component->btl_version.mca_component_name;
        if (strcmp(name, "lambda") != 0 && strcmp(name, "self") != 0 &&
            strcmp(name, LB_SHARED_MEMORY_BTL) != 0)
            return false;
    }
    return strcmp(mca_pml_base_selected_component.pmlm_version.mca_component_name, PML) == 0;
}

static int first_fence(opal_list_t *processes, int collects, opal_pmix_op_cbfunc_t on_done,
                       void *context)
{
    opal_pmix.fence_nb = fence;
    adds_on_demand = collects && !opal_pmix_base_async_modex && is_only_network();
    if (adds_on_demand)
        mca_pml.pml_flags &= ~MCA_PML_BASE_FLAG_REQUIRE_WORLD;
    return fence(processes, collects && !lb_large_job_table(), on_done, context);
}

/* Each rank checks that rank 0 has the same PML, and all those requests would reach one daemon. The
 * table has the answer, since our BTL ends a job unless every rank has joined. */
static int get_known(const opal_process_name_t *process, const char *key, opal_list_t *options,
                     opal_value_t **value)
{
    bool is_of_job = adds_on_demand && key && process &&
                     process->jobid == OPAL_PROC_MY_NAME.jobid &&
                     process->vpid < ompi_process_info.num_procs;
    if (is_of_job && known_hosts && strcmp(key, OPAL_PMIX_HOSTNAME) == 0) {
        *value = OBJ_NEW(opal_value_t);
        (*value)->type = OPAL_STRING;
        (*value)->data.string = lb_strdup(known_hosts + process->vpid * host_stride);
    } else if (is_of_job && table && strncmp(key, PML_KEY, strlen(PML_KEY)) == 0) {
        *value = OBJ_NEW(opal_value_t);
        (*value)->type = OPAL_BYTE_OBJECT;
        (*value)->data.bo.bytes = (uint8_t *)lb_strdup(PML);
        (*value)->data.bo.size = sizeof PML;
    } else {
        return get(process, key, options, value);
    }
    return OPAL_SUCCESS;
}

static bool enter_address(int fd, const void *address, size_t size)
{
    size_t whole = size * ompi_process_info.num_procs;
    if (ftruncate(fd, (off_t)whole) < 0 ||
        pwrite(fd, address, size, (off_t)(size * OPAL_PROC_MY_NAME.vpid)) != (ssize_t)size)
        return false;
    table = mmap(NULL, whole, PROT_READ, MAP_SHARED, fd, 0);
    return table != MAP_FAILED;
}

bool lb_large_job_join(const void *address, size_t size, lb_error *error)
{
    const char *path = getenv(LB_ADDRESS_TABLE_VARIABLE);
    if (!path)
        return true;
    fence = opal_pmix.fence_nb;
    opal_pmix.fence_nb = first_fence;
    get = opal_pmix.get;
    opal_pmix.get = get_known;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    bool joined = fd >= 0 ? enter_address(fd, address, size) : errno == ENOENT;
    if (!joined)
        lb_fail(error,
                "cannot write this rank's address to %s: %s; give orte_tmpdir_base a folder that "
                "has room, or leave it unset",
                path, strerror(errno));
    lb_close(&fd);
    return joined;
}

#else

bool lb_large_job_join(const void *address, size_t size, lb_error *error)
{
    (void)address, (void)size, (void)error;
    return true;
}

#endif
